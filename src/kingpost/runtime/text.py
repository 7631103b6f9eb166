"""Users' text, made safe to show."""

import re

_CONTROL = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Control characters spelled out: a name must not drive a terminal, or reverse a sentence."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
