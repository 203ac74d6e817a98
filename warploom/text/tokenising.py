"""Cuts texts into words, in any script.

Text is first cut at ASCII spaces and punctuation, which needs no Unicode tables. The Unicode
work is then done once for each distinct piece, in steps that each cost more and see fewer pieces.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.text import TokenParams
from warploom.text import token_loops
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus

GAP = ""  # stands where something other than a word was, so that no phrase spans it

_RUN = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
# Apostrophes, Persian's non-joiner and Hebrew's geresh and gershayim stand inside words.
_WORD = _RUN + r"(?:['\u200c\u05f3\u05f4][\p{L}\p{M}]+)*"
# Digits and small letters of the alphabets from Latin to Arabic, which NFC leaves as they are.
_SETTLED = r"^[[\p{Ll}\p{Lo}0-9]&&[\x00-\u06ff]]+$"
_STOPS = '.,;:!?()[]"'
_STOP = r'[.,;:!?()\[\]"“”„«»…—।،、。，；：！？（）「」]'
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RESPELLINGS = {
    **dict.fromkeys("’‘ʼ´＇", "'"),
    **dict.fromkeys("\u00ad\u200d\u2060\ufeff\u0640", ""),  # invisible joiners, Arabic's stretch
    "i\u0307": "i",  # what Turkish İ lowers to
}
_CLITICS = (
    r"(?i)(?:'(?:s|d|m|ve|ll|re))+$",  # English; "didn't" stays whole, as a function word
    r"(?i)^(?:[cdjlmnst]|\w*qu|un|all|dall|dell|nell|sull|quest|quell)'",  # French, Italian
    r"\B(\w\w)'(?:n?[ıiuü]n|n?[dt][ae]n?|[ny]?[aeıiuü]|y?l[ae])$",  # Turkish endings of names
)


def tokenise(texts: pa.Array, params: TokenParams) -> Corpus:
    """Every word of the texts, with a vocabulary in order of appearance."""
    texts = texts.cast(pa.large_string()).fill_null("")
    if params.token_pattern:
        return take_tokens(_matches(texts, params))
    offsets, ids, pieces = _cut(texts, params)
    spelt = take_tokens(_spell(pieces, params))
    offsets, words = token_loops.substitute(offsets, ids, spelt.offsets, spelt.words)
    return Corpus(offsets, words, spelt.vocabulary_size, spelt.vocabulary)


def take_tokens(lists: pa.Array) -> Corpus:
    """Lists of words, plain or dictionary-encoded, as they are written."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), out=offsets[1:])
    tokens = lists.flatten()
    if not pa.types.is_dictionary(tokens.type) or tokens.null_count:
        tokens = tokens.cast(pa.large_string()).fill_null(GAP).dictionary_encode()
    vocabulary = tokens.dictionary.cast(pa.large_string()).fill_null(GAP)
    return Corpus(offsets, np.array(tokens.indices, np.int32), len(vocabulary), vocabulary)


def normalise(texts: pa.Array, params: TokenParams, *, keep_case: bool = False) -> pa.Array:
    """One spelling for what looks the same."""
    import polars as pl

    series = pl.Series(texts)
    if params.normalise != "none":
        series = series.str.normalize(params.normalise)
    if not keep_case:
        series = series.str.to_lowercase()
    return series.str.replace_many(_RESPELLINGS).to_arrow()


def _cut(texts: pa.Array, params: TokenParams) -> tuple[HostArray, HostArray, pa.Array]:
    """The texts' offsets and piece ids, and the distinct pieces."""
    fold = np.arange(256, dtype=np.uint8)
    inside = "'" + _STOPS * params.phrases
    for char in map(chr, range(128)):
        kept = char if params.keep_case else char.lower()
        fold[ord(char)] = ord(kept) if char.isalnum() or char in inside else 0
    _, bounds, data = texts.buffers()
    bounds = np.array(np.frombuffer(bounds, np.int64, len(texts) + 1, texts.offset * 8))
    data = np.frombuffer(data or b"", np.uint8)
    data.flags.writeable = False  # Numba would compile anew for a buffer that happens to be so
    offsets, ids, starts, spelt = token_loops.intern(data, bounds, fold)
    buffers = pa.py_buffer(starts), pa.py_buffer(spelt)
    return offsets, ids, pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers)


def _spell(pieces: pa.Array, params: TokenParams) -> pa.Array:
    """The list of words in each piece."""
    return _lists(pieces, pc.ascii_is_alnum(pieces), partial(_words, params=params))


def _words(pieces: pa.Array, params: TokenParams) -> pa.Array:
    """Likewise, for pieces that are not of ASCII letters and digits alone."""
    import polars as pl

    if pc.all(pc.string_is_ascii(pieces)).as_py():  # they only hold apostrophes or stops
        return _extract(pieces, params)
    if params.normalise == "NFKC":
        return _respelt_words(pieces, params)
    settled = pl.Series(pieces).str.contains(_SETTLED).to_arrow()
    return _lists(pieces, settled, partial(_respelt_words, params=params))


def _respelt_words(pieces: pa.Array, params: TokenParams) -> pa.Array:
    """Likewise, for pieces that may need normalising or segmenting."""
    import polars as pl

    series = pl.Series(normalise(pieces, params, keep_case=params.keep_case))
    unspaced = series.str.contains(_UNSPACED).arg_true()
    if len(unspaced):
        series = series.scatter(unspaced, _segment(series.gather(unspaced).to_list()))
    # Nearly every segment is a word as it stands, which is far quicker to test than to extract.
    segments = pc.split_pattern(series.to_arrow(), " ")
    whole = pl.Series(segments.values).str.contains(f"^{_RUN}$").to_arrow()
    words = _lists(segments.values, whole, partial(_extract, params=params))
    return pa.LargeListArray.from_arrays(words.offsets.take(segments.offsets), words.values)


def _extract(segments: pa.Array, params: TokenParams) -> pa.Array:
    """The words among each segment's punctuation, without what apostrophes attach to them."""
    import polars as pl

    series = pl.Series(segments)
    lists = series.str.extract_all(f"{_WORD}|{_STOP}" if params.phrases else _WORD).to_arrow()
    words = pl.Series(lists.values)
    contracted = words.str.contains("'", literal=True).arg_true()
    if len(contracted):
        stems = words.gather(contracted)
        for clitic in _CLITICS:
            stems = stems.str.replace(clitic, "${1}")
        words = words.scatter(contracted, stems)
    if params.phrases:
        words = words.str.replace(_STOP, GAP)
    return pa.LargeListArray.from_arrays(lists.offsets, words.to_arrow())


def _lists(pieces: pa.Array, whole: pa.Array, cut: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """A list for each piece: the piece alone where it is a `whole` word, else what `cut` gives."""
    rows = np.arange(len(pieces))
    lists = pa.LargeListArray.from_arrays(np.arange(len(pieces) + 1), pieces)
    others = np.flatnonzero(~whole.to_numpy(zero_copy_only=False))
    if not len(others):
        return lists
    rows[others] = len(pieces) + np.arange(len(others))
    return pa.concat_arrays([lists, cut(pieces.take(others))]).take(rows)


def _segment(pieces: list[str]) -> list[str]:
    """Put spaces between words, by ICU's dictionaries of the scripts that are written without."""
    from icu4py.breakers import WordBreaker

    return " ".join(WordBreaker("\n".join(pieces), "")).split("\n")


def _matches(texts: pa.Array, params: TokenParams) -> pa.Array:
    import polars as pl

    series = pl.Series(normalise(texts, params, keep_case=params.keep_case))
    return series.str.extract_all(str(params.token_pattern)).to_arrow()
