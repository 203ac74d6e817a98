"""A query's words, and the expression that finds them whatever their case and accents."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby

MOST_TERMS = 48
_LONGEST_PHRASE = 24  # words
_LONGEST_TERM = 64  # characters
_SHORT = 3  # a word of at most so many letters has no other forms
_ENDING = 3  # letters that another form may add
# Thai and Lao, Myanmar, Khmer, kana and Han. A term in these may stand anywhere in a run of them.
_UNSPACED: tuple[str, ...]
_UNSPACED = ("\u0e00-\u0eff", "\u1000-\u109f", "\u1780-\u17ff", "\u3041-\u30fa", "\u3400-\u9fff")
_UNSPACED += ("\u3005-\u3007", "\u30fc-\u30fe")  # marks that repeat or lengthen
# Letters with a stroke, ligatures and the like, which Unicode does not take apart.
PLAIN_LETTERS = dict(zip("øłđðħıς", "olddhiσ", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}
_TO_PLAIN = str.maketrans(PLAIN_LETTERS)
_ACCENTS = "\u0300-\u036f"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{''.join(_UNSPACED)}]]"
_BETWEEN = "[\\s[:punct:]\u00a1-\u00bf\u2010-\u205e\u3001-\u3003]"


def folded(text: str) -> str:
    plain = re.sub(f"[{_ACCENTS}]", "", unicodedata.normalize("NFD", text.lower()))
    return unicodedata.normalize("NFC", plain).translate(_TO_PLAIN)


def words_of(text: str) -> list[str]:
    """Without case and accents. A run in a script that has no spaces stays whole."""
    return ["".join(run) for kind, run in groupby(folded(text), _kind) if kind]


def pieces_of(word: str, lengths: Sequence[int]) -> list[str]:
    """The word itself, or for an unspaced run, all its stretches of these lengths."""
    if not _is_unspaced(word) or len(word) <= min(lengths):
        return [word]
    return [word[at : at + n] for n in lengths for at in range(len(word) - n + 1)]


class Query:
    """Terms to count in texts, and perhaps a phrase, which counts as one more after them."""

    def __init__(self, terms: Sequence[str], phrase: Sequence[str] = ()) -> None:
        distinct = dict.fromkeys(term[:_LONGEST_TERM] for term in terms)
        self.terms = sorted(distinct, key=len, reverse=True)[:MOST_TERMS]  # long ones are rarer
        fits = len(terms) > 1 and len(phrase) <= _LONGEST_PHRASE
        self.phrase = list(phrase) if fits and sum(map(len, phrase)) < 4 * _LONGEST_TERM else []
        self._credits: dict[str, list[tuple[int, bool]]] = {}

    @classmethod
    def of(cls, text: str) -> "Query":
        words = words_of(text)
        return cls([term for word in words for term in pieces_of(word, [2])], words)

    @property
    def pattern(self) -> str:
        """In Rust's syntax. A match holds the whole of its words, and the character before them.

        That stands in for \\b, which would slow the search of any text but ASCII tenfold.
        """
        choices = (
            [(self.phrase[0], f"{_BETWEEN}*".join(map(_spellings, self.phrase)))]
            if self.phrase
            else []
        )
        choices += [(term, _spellings(_stem(term), len(term) <= _SHORT)) for term in self.terms]
        spaced = "|".join(each for first, each in choices if not _is_unspaced(first))
        anywhere = [f"(?i:{each})" for first, each in choices if _is_unspaced(first)]
        whole = [f"(?:^|[^{_LETTER}])(?i:{spaced}){_LETTER}*"] if spaced else []
        return "|".join(anywhere + whole)

    @property
    def ascii_pattern(self) -> str:
        """The same for ASCII text in lower case. Its literals are found several times as fast."""
        choices = ["[\\s[:punct:]]*".join(self.phrase)] if self.phrase else []
        choices += [_stem(term) + r"\b" * (len(term) <= _SHORT) for term in self.terms]
        words = "|".join(filter(str.isascii, choices))
        return rf"(?-u)(?:\b|_)(?:{words})[a-z0-9]*" if words else r"[^\s\S]"

    def credits(self, match: str) -> list[tuple[int, bool]]:
        """The terms in a match by their positions, and whether each is exact or another form."""
        if match not in self._credits:
            words = words_of(match)
            found = [
                (at, word[:_LONGEST_TERM] == term or _is_unspaced(term))
                for word in words
                for at, term in enumerate(self.terms)
                if _is_form(word[:_LONGEST_TERM], term)
            ]
            if self.phrase and f" {' '.join(words)}".endswith(" ".join(self.phrase)):
                found.append((len(self.terms), True))
            self._credits[match] = found
        return self._credits[match]


def _is_unspaced(word: str) -> bool:
    return not word.isascii() and any(span[0] <= word[0] <= span[-1] for span in _UNSPACED)


def _kind(character: str) -> int:
    if unicodedata.category(character)[0] not in "LNM":
        return 0
    return 2 if _is_unspaced(character) else 1


def _stem(term: str) -> str:
    return term.removesuffix("s") if len(term) > _SHORT + 1 else term


def _is_form(word: str, term: str) -> bool:
    if _is_unspaced(term):
        return term in word
    if len(term) <= _SHORT or not word.isalpha() or not term.isalpha():
        return word == term
    return word.startswith(_stem(term)) and len(word) <= len(_stem(term)) + _ENDING


def _spellings(word: str, ends: bool = False) -> str:
    """With any accents, composed or not. If it `ends`, not as the start of a longer word.

    Longer words would be told apart later too, but "a" starts a great many.
    """
    parts, letters = [], re.findall("ss|ae|oe|.", word)
    for at, letter in enumerate(letters, start=1):
        last = ends and at == len(letters)
        plain = _spellings(letter[0]) + _spellings(letter[1], last) if letter[1:] else letter
        plain += r"(?-u:\b)" * (last and len(letter) == 1 and letter.isascii())
        if accented := _accented().get(letter):
            parts.append(f"(?:{plain}|[{accented}])[{_ACCENTS}]*")
        else:
            parts.append(f"(?:{plain}|{unicodedata.normalize('NFD', plain)})")
    return "".join(parts)


@cache
def _accented() -> dict[str, str]:
    """By each plain letter of Latin, Greek and Cyrillic, those that add accents to it."""
    found = defaultdict[str, str](str)
    for letter in map(chr, [*range(0xC0, 0x250), *range(0x370, 0x500), *range(0x1E00, 0x2000)]):
        if letter.isalpha() and (plain := folded(letter)) != letter.lower():
            found[plain] += letter
    return found
