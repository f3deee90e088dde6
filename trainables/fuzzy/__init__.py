"""Fuzzy logic on tensors. Classes lie along the last dimension; losses are one value per row."""
