"""`critical --age`: what shortens life, from a table of lives with survivors."""
