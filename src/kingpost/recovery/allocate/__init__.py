"""What effort does to a recovery: cut out the segments, fit a repair law to them, plan with it."""
