"""Layers that compute what torch's own do, in less time on a CPU."""
