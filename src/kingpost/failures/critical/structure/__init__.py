"""Stage three: how the critical components bring the system down. It gives a `Structure`."""
