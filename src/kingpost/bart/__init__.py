"""Bayesian additive regression trees: arrays in, draws out."""
