"""Stage two: a verdict on each component. It gives a `Selection`."""
