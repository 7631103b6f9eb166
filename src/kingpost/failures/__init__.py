"""Which components bring the system down, and what to do about it."""
