"""`kingpost downtime`: what failures have cost, by cause and by unit, from exact times."""
