"""Corrections to the prior from the user's events and covariates, weighted by cross-validation."""
