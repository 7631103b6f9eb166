"""What a table's columns say: keys and row order, labels, starts and ends, and joins."""
