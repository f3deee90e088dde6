"""Replays search policies on tables of recorded training runs. The entry point is ../search.py."""
