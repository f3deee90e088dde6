"""Turns a spec into runs, and runs into verdicts."""
