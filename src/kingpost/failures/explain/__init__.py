"""`kingpost explain`: the components behind one incident."""
