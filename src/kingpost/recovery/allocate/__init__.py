"""What effort does to a recovery: cut out the climbs, fit a repair law to them, plan with it."""
