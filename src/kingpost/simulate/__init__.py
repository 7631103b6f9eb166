"""Plants and recoveries whose truth is known."""
