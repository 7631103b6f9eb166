"""The figures of each kind of result, and what they are drawn with."""
