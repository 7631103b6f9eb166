"""`kingpost risk`: what is likely to fail soon, and how long it has left."""
