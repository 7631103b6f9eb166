"""How a system recovers: models, forecasts, backtests and the allocation of effort."""
