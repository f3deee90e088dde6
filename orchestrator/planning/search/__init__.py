"""The search within one arm."""
