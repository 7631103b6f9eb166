"""The law of repair: what effort does to the speed of a recovery, and whether a record shows it."""
