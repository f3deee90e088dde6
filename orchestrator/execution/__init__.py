"""Trains segments: the worker, the forms of a trainable, and the engines."""
