"""Tests of what referents cannot show: what differs between units, periods or times of day."""
