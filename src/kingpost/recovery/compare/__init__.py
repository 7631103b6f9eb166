"""Compare the models of da Mata et al. (2023) on one curve."""
