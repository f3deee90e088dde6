"""The forms that a trainable can take, each behind the one interface that the worker drives."""
