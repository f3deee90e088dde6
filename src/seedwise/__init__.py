"""Hyperparameter sweeps that end with an honest answer: better, or a lucky seed?"""
