"""What columns mean: times, units, labels and inputs, gathered into a `Log` or into `Curves`."""
