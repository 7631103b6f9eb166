"""Time: parsing it, zones and calendars, interval arithmetic, sampling rates and grids."""
