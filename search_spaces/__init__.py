"""The grammar of dimensions, and the ready-made sweeps."""
