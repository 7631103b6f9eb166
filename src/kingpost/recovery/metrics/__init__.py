"""Date the events of a curve, and measure their depth, loss and pace."""
