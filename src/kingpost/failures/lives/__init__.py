"""Lives with survivors: their laws, what shortens them, when to replace and what to stock."""
