"""Keeps users' text from driving a terminal, or reordering the line that it stands in."""

import re

# Control characters but for tab and newline, line separators, marks of direction, and the
# surrogates that stand for a file name's undecodable bytes.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(text: object) -> str:
    r"""The text with such characters spelt out, as in \x1b and \u202e."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
