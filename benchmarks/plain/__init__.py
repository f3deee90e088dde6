"""Each built-in as a competent user would write it: stock torch layers, autograd, stock Adam.

These are the peers of `benchmarks/training.py`, and the references for losses and gradients in
the tests. They share the built-ins' tokens and cached features, and none of their arithmetic.
"""
