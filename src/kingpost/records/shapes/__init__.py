"""A reader for each shape of file. Each takes a table and a `Schema`, and gives a `Part`."""
