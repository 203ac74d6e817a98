"""Words' stems, by Snowball's stemmers."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Snowball has a stemmer for these of our languages. Each is given the words in its own script.
_LATIN = "cs da de en es fi fr hu it nl no pl pt ro sv tr"
_SCRIPTS = dict.fromkeys(_LATIN.split(), "Latin")
_SCRIPTS |= {"ar": "Arabic", "el": "Greek", "hi": "Devanagari", "ru": "Cyrillic"}


def stems_of(words: pa.Array, languages: Sequence[str]) -> pa.Array:
    """Each word's stem, in the first of the languages that is written in its script."""
    from Stemmer import Stemmer

    first = {_SCRIPTS[code]: code for code in reversed([*languages, "en"]) if code in _SCRIPTS}
    stems = words = words.cast(pa.large_string())
    for script, code in first.items():
        own = pc.match_substring_regex(words, rf"^\p{{{script}}}")
        found = Stemmer(code, 0).stemWords(words.filter(own).to_pylist())
        stems = pc.replace_with_mask(stems, own, pa.array(found, pa.large_string()))
    return stems
