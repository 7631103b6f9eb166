"""`kingpost harden`: which critical components to improve first."""
