"""What recoveries do in general: a small network, trained once by `python -m training`."""
