"""Ways to look at a sweep. Each is drawn from the journal and keeps no state of its own."""
