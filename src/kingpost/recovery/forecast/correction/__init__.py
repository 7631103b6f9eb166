"""What the user's own events and covariates add to the prior, as far as they prove it."""
