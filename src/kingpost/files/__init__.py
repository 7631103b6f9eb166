"""Files and frames in, typed columns out. This knows formats, and nothing of what columns mean."""
