"""Pure functions on scores. They use scipy.special, since scipy.stats takes a second to import."""
