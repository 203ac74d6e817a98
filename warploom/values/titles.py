"""Which column holds the documents' titles, told by its name."""

import re
from collections.abc import Iterable

TITLE = "title"  # what the readers call the one that they found, among the records

# The surest first. "Source title" names a journal and "job title" a person's work.
_OWNERS = "(|paper|article|document|doc|page|post|item|story|news|work|primary|full|dc)"
_WORDS = "title|titel|titre|t[ií]tulo|titolo|заголовок|название|标题|タイトル|제목"
_NAMES = (f"{_OWNERS}({_WORDS})", "ti", f"{_OWNERS}(headline|heading)")
_IF_KEPT = ("subject", "name")  # these may as well be a category and an author


def title_among(names: Iterable[str], *, kept: bool = True) -> str | None:
    """The column of titles. Among columns that the user `kept`, looser names count too."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    patterns = _NAMES + _IF_KEPT if kept else _NAMES
    return next((n for pattern in patterns for n in plain if re.fullmatch(pattern, plain[n])), None)
