"""The model, a search and a title agree on what an HTML entity stands for."""

import pyarrow as pa
import pytest

from warploom.analyses.search import ranking
from warploom.analyses.search.query import Query
from warploom.formatting import unescaped
from warploom.params.text import TokenParams
from warploom.text.tokenising import tokenise


@pytest.mark.parametrize(
    ("written", "word", "shown"),
    [
        ("&notes;", "notes", "&notes;"),
        ("&amp;copyright;", "copyright", "&copyright;"),
        ("caf&AMP;eacute;", "café", "café"),
        ("caf&Amp;amp;#xE9;", "café", "café"),
        ("caf&EACUTE;", "café", "café"),
        ("&Eacute;cole", "école", "École"),
        ("&#99ats;", "cats", "&#99ats;"),
    ],
)
def test_a_search_finds_the_word_that_the_model_counted(written, word, shown):
    texts = pa.array([written])
    assert tokenise(texts, TokenParams()).vocabulary.to_pylist() == [word]
    assert ranking.count(Query.of(word), texts, 0).counts.tolist() == [1]
    assert unescaped(written) == shown
