"""The rate at which failures start: a background, and a part for each cause."""
