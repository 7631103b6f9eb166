"""Stage one: which moments are compared. It gives a `Design`."""
