"""Lens of Logic (Gokhale et al. 2020): the model, its losses, the parsers and the experiments."""
