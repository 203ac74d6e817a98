"""Cuts texts into words, in any script.

Text is first cut at ASCII spaces and punctuation, which needs no Unicode tables. The Unicode
work is then done once for each distinct piece, in steps that each cost more and see fewer pieces.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.entities import ENTITY, meanings
from warploom.gpu_kernels.text import open_cutter
from warploom.gpu_kernels.text.room import HOST, Room
from warploom.gpu_kernels.text.texts import AMPERSAND, BLANK, EDGE, HASH, SEMICOLON, Rules
from warploom.gpu_kernels.threads import slices, spread
from warploom.host import cores
from warploom.params.text import TokenParams
from warploom.text import token_loops
from warploom.text.segmenting import segmented
from warploom.values.arrow import filled, from_numpy, from_strings, to_numpy
from warploom.values.corpus import Corpus

GAP = ""  # stands where something other than a word was, so that no phrase spans it

_RUN = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
# Apostrophes, Persian's non-joiner and Hebrew's geresh and gershayim stand inside words.
_WORD = _RUN + r"(?:['\u200c\u05f3\u05f4][\p{L}\p{M}]+)*"
# Digits and small letters of the alphabets from Latin to Arabic, which NFC leaves as they are.
_SETTLED = r"^[[\p{Ll}\p{Lo}0-9]&&[\x00-\u06ff]]+$"
_STOPS = '.,;:!?()[]"'
_BLANKED = 1  # the byte that markup leaves where phrases are looked for
_STOP = r'[.,;:!?()\[\]"“”„«»…—।،、。，；：！？（）「」]|\x01+'
_LEAST_BYTES = 256 << 10  # of pieces, for a thread to spell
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


def cut(texts: Iterable[pa.Array], params: TokenParams, room: Room = HOST) -> Iterator[Corpus]:
    """Runs of consecutive texts with every word, each with a vocabulary in order of appearance."""
    for pieces in open_cutter(_rules(params), room).cut(texts):
        corpus = _spelt_out(pieces, params)
        del pieces
        yield corpus
        del corpus


def tokenise(texts: pa.Array, params: TokenParams) -> Corpus:
    """Likewise for a few texts, or with a token pattern, as one corpus on the host."""
    if params.token_pattern:
        return take_tokens(_matches(texts.cast(pa.large_string()).fill_null(""), params))
    if not len(texts):
        return take_tokens(pa.nulls(0, pa.large_list(pa.large_string())))
    return _joined(list(cut([texts], params)))


def take_tokens(lists: pa.Array) -> Corpus:
    """Lists of words, plain or dictionary-encoded, as they are written."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(filled(pc.list_value_length(lists), 0), out=offsets[1:])
    tokens, gap = lists.flatten(), from_strings([GAP])[0]
    if not pa.types.is_dictionary(tokens.type) or tokens.null_count:
        tokens = tokens.cast(pa.large_string()).fill_null(gap).dictionary_encode()
    vocabulary = tokens.dictionary.cast(pa.large_string()).fill_null(gap)
    return Corpus(offsets, to_numpy(tokens.indices).astype(np.int32), len(vocabulary), vocabulary)


def normalise(texts: pa.Array, params: TokenParams, *, keep_case: bool = False) -> pa.Array:
    """One spelling for what looks the same."""
    import polars as pl

    series = pl.Series(texts)
    if params.normalise != "none":
        series = series.str.normalize(params.normalise)
    if not keep_case:
        series = series.str.to_lowercase()
    return series.str.replace_many(_RESPELLINGS).to_arrow()


def _rules(params: TokenParams) -> Rules:
    fold = np.arange(256, dtype=np.uint8)
    inside = "'" + _STOPS * params.phrases
    for char in map(chr, range(128)):
        kept = char if params.keep_case else char.lower()
        fold[ord(char)] = ord(kept) if char.isalnum() or char in inside else 0
    fold[[AMPERSAND, HASH, SEMICOLON, BLANK, EDGE]] = *b"&#;", _BLANKED * params.phrases, 0
    return Rules(fold, markup=not params.keep_markup, mentions=not params.keep_mentions)


def _spelt_out(corpus: Corpus, params: TokenParams) -> Corpus:
    """A corpus of pieces as one of the words in them."""
    pieces: pa.Array = corpus.vocabulary
    if pc.all(pc.ascii_is_alnum(pieces), min_count=0).as_py():
        return corpus

    def spell(some: slice) -> Corpus:
        plain = pc.ascii_is_alnum(pieces[some])
        return take_tokens(_lists(pieces[some], plain, partial(_words, params=params)))

    size = max(len(pieces) // cores() + 1, _LEAST_BYTES * len(pieces) // pieces.nbytes)
    return token_loops.spelt_out(corpus, _joined(spread(spell, slices(len(pieces), size))))


def _joined(parts: list[Corpus]) -> Corpus:
    """Small corpora on the host as one."""
    encoded = pa.concat_arrays([each.vocabulary for each in parts]).dictionary_encode()
    sizes = np.cumsum([each.vocabulary_size for each in parts])
    numbers = np.split(to_numpy(encoded.indices), sizes[:-1])
    words = np.concatenate([own[each.words] for own, each in zip(numbers, parts, strict=True)])
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(each.offsets) for each in parts)]))
    return Corpus(offsets, words, len(encoded.dictionary), encoded.dictionary)


def _unescaped(pieces: pa.Array, params: TokenParams) -> pa.Array:
    """The pieces with what their entities stand for, so that `caf&eacute;` is one word."""
    import polars as pl

    series = pl.Series(pieces)
    entities = series.str.extract_all(ENTITY).to_arrow().values.unique().to_pylist()
    fold = _rules(params).fold
    folding = {code: chr(fold[code]) if fold[code] else " " for code in range(128)}
    folded = {entity: text.translate(folding) for entity, text in meanings(entities).items()}
    return series.str.replace_many(folded, leftmost=True).to_arrow()


def _words(pieces: pa.Array, params: TokenParams) -> pa.Array:
    """The list of words in each piece, for those not of ASCII letters and digits alone."""
    import polars as pl

    if pc.any(pc.match_substring(pieces, "&")).as_py():
        pieces = _unescaped(pieces, params)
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
        text = segmented(series.gather(unspaced).str.join("\n").item(), beside_others=cores() > 1)
        series = series.scatter(unspaced, pl.Series([text]).str.split("\n").item())
    # Nearly every segment is a word as it stands, which is far quicker to test than to extract.
    segments = pc.split_pattern(series.to_arrow(), " ")
    encoded = segments.values.dictionary_encode()
    whole = pl.Series(encoded.dictionary).str.contains(f"^{_RUN}$").to_arrow()
    words = _lists(encoded.dictionary, whole, partial(_extract, params=params)).take(
        encoded.indices
    )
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


def _lists(pieces: pa.Array, whole: pa.Array, split: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """A list for each piece: the piece alone where it is a `whole` word, else its `split`."""
    rows = np.arange(len(pieces))
    lists = pa.LargeListArray.from_arrays(from_numpy(np.arange(len(pieces) + 1)), pieces)
    others = np.flatnonzero(~to_numpy(whole))
    if not len(others):
        return lists
    rows[others] = len(pieces) + np.arange(len(others))
    return pa.concat_arrays([lists, split(pieces.take(from_numpy(others)))]).take(from_numpy(rows))


def _matches(texts: pa.Array, params: TokenParams) -> pa.Array:
    import polars as pl

    series = pl.Series(normalise(texts, params, keep_case=params.keep_case))
    return series.str.extract_all(str(params.token_pattern)).to_arrow()
