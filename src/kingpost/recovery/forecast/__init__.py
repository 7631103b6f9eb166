"""Forecast a recovery: a learnt prior, corrected by the user's own events and covariates."""
