"""Lists of events for many units: their exact `History`, and the grid that models need."""
