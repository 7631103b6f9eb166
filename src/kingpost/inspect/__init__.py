"""`kingpost inspect`: how a table is understood, before any analysis."""
