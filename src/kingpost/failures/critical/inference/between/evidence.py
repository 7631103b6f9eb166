"""What each of these tests gives."""

from typing import NamedTuple


class Evidence(NamedTuple):
    """On one component."""

    p_value: float
    """Adjusted for the others in its test. NaN if it could not be tested."""
    named: bool = False
    """Whether it passed, and the others that did do not explain that."""
    doubt: str | None = None
    """Why it could not be tested or, if it is named, what else would look the same."""
