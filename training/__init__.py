"""Train the prior that ships with the forecast. See docs/forecast-method.md."""
