"""`kingpost critical`, in three stages: `design`, `inference` and `structure`."""
