"""Score the forecast on the user's own past."""
