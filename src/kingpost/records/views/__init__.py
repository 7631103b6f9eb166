"""Records in the forms that models need: binned on a grid, as traces, or as lives."""
