"""Which components bring the system down, and which to harden."""
