"""What may cause a failure: components, and the features of their signals."""
