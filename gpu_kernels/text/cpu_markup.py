"""Finds the markup in texts: the twin of markup.cu, which states the rules."""

from typing import cast

import numpy as np

from warploom.gpu_kernels.text.texts import AMPERSAND, BLANK, EDGE, HASH, SEMICOLON, Rules, Texts
from warploom.jit import Function, read_only, serial
from warploom.values.arrays import HostArray

_LT, _GT, _AMP, _AT, _SLASH, _DOT, _COLON, _SEMI, _POUND = b"<>&@/.:;#"
_BANG, _QUERY, _EQUALS, _QUOTE, _DASH, _UNDER, _PLUS, _PERCENT, _SPACE, _W = b'!?="-_+% w'
# Short words as numbers, for `_spells`. Numba would compile it anew for each plain int.
_WWW, _AMP_NAME, _SCRIPT, _STYLE, _CDATA = (
    cast(int, np.int64(int.from_bytes(word, "little")))
    for word in b"www amp; script style ![cdata[".split()
)
_DOMAINS = np.frombuffer(b".com.org.edu.gov", "<u4").astype(np.int64)
_COUNTRIES = np.frombuffer(b"aubebrcachcncodeeseufrglitjplymenlrutvuk", "<u2").astype(np.int64)
_LONGEST_ENTITY = 32
_STRETCH = 64  # bytes that are tested at once, with vector instructions


def _inner(function: Function) -> Function:
    """A function that Python never calls is far quicker to compile."""
    return serial(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def cleaned(texts: Texts, rules: Rules) -> HostArray:
    """The texts' bytes with their markup blanked. Plain text is not copied."""
    if not (rules.markup or rules.mentions):
        return texts.data
    signs = np.empty(len(texts.data), np.int64)  # only the pages that are written take memory
    signs = signs[: _find_signs(texts.data, signs)]
    if not len(signs):
        return texts.data
    clean = texts.data.copy()
    _blank(texts.data, texts.bounds, signs, rules.markup, rules.mentions, clean)
    return read_only(clean)


@serial
def _find_signs(data: HostArray, signs: HostArray) -> int:
    """List the bytes at which markup is looked for, and say how many there are."""
    found = 0
    for start in range(0, len(data), _STRETCH):
        stop = min(start + _STRETCH, len(data))
        if start and stop - start == _STRETCH:
            seen = np.uint8(0)
            for at in range(_STRETCH):
                seen |= np.uint8(
                    _is_sign(data[np.uint64(start + at - 1)], data[np.uint64(start + at)])
                )
            if not seen:
                continue
        for at in range(start, stop):
            signs[found] = at
            found += _is_sign(data[max(at - 1, 0)], data[at])
    return found


@_inner
def _is_sign(before: int, byte: int) -> bool:
    after_w = (byte == _DOT) & (before | 32 == _W)
    return (byte == _LT) | (byte == _AMP) | (byte == _AT) | (byte == _SLASH) | after_w


@serial
def _blank(
    data: HostArray,
    bounds: HostArray,
    signs: HostArray,
    markup: bool,
    mentions: bool,
    clean: HostArray,
) -> None:
    row = 0
    for sign in signs:
        while bounds[row + 1] <= sign:
            row += 1
        text, out = data[bounds[row] : bounds[row + 1]], clean[bounds[row] : bounds[row + 1]]
        start = stop = at = sign - bounds[row]
        if text[at] == _AT:
            if not _is_name(_byte(text, at - 1)):
                stop = _mention_end(text, at) if mentions else at
            elif markup:
                start, stop = _mail(text, at)
        elif not markup:
            continue
        elif text[at] == _AMP:
            for i in range(at, _entity_end(text, at)):
                if out[i] == _AMP:
                    out[i] = AMPERSAND
                elif out[i] == _POUND:
                    out[i] = HASH
                elif out[i] == _SEMI:
                    out[i] = SEMICOLON
        elif text[at] == _LT:
            stop = _tag_end(text, at)
        elif _is_address(text, at):
            start, stop = _address(text, at)
        for i in range(start, stop):
            out[i] = BLANK


@_inner
def _byte(text: HostArray, at: int) -> int:
    return np.int64(text[at]) if 0 <= at < len(text) else EDGE  # type: ignore[return-value]


@_inner
def _is_letter(byte: int) -> bool:
    return 97 <= byte | 32 <= 122


@_inner
def _is_alnum(byte: int) -> bool:
    return _is_letter(byte) or 48 <= byte <= 57


@_inner
def _is_name(byte: int) -> bool:
    return _is_alnum(byte) or byte == _UNDER


@_inner
def _is_host(byte: int) -> bool:
    return _is_alnum(byte) or byte in (_DOT, _DASH)


@_inner
def _wide_letter(text: HostArray, at: int) -> int:
    first, second = _byte(text, at), _byte(text, at + 1)
    if not 0xC3 <= first <= 0xED or second & 0xC0 != 0x80:
        return 0
    if first < 0xE0:
        return 2
    spaced = second < 0xB8 if first == 0xE0 else second >= 0xB8 if first == 0xE1 else first >= 0xEA
    return 3 if spaced and _byte(text, at + 2) & 0xC0 == 0x80 else 0


@_inner
def _spells(text: HostArray, at: int, word: int) -> bool:
    while word:
        byte = _byte(text, at)
        if (byte | 32 if _is_letter(byte) else byte) != word & 0xFF:
            return False
        at, word = at + 1, word >> 8
    return True


@_inner
def _is_address(text: HostArray, at: int) -> bool:
    if text[at] == _DOT:
        www = _spells(text, at - 3, _WWW) and not _is_alnum(_byte(text, at - 4))
        return www and _is_alnum(_byte(text, at + 1))
    if text[at] != _SLASH:
        return False
    if _byte(text, at - 1) == _COLON:
        return _byte(text, at + 1) == _SLASH and _is_letter(_byte(text, at - 2))
    short = _byte(text, at - 3) == _DOT
    if short and not _is_alnum(_byte(text, at - 4)):
        return False
    for ending in _COUNTRIES if short else _DOMAINS:
        if _spells(text, at - (2 if short else 4), ending):
            return True
    return False


@_inner
def _in_host(text: HostArray, at: int) -> bool:
    return _is_host(_byte(text, at)) and not (text[at] == _DOT and _byte(text, at - 1) == _DOT)


@_inner
def _address(text: HostArray, at: int) -> tuple[int, int]:
    start, stop = at - 3, at + 1
    if text[at] == _SLASH:
        start, scheme = at - 1, text[at - 1] == _COLON
        while _is_letter(_byte(text, start - 1)) if scheme else _in_host(text, start - 1):
            start -= 1
    while True:
        byte = _byte(text, stop)
        length = _wide_letter(text, stop)
        if length:
            stop += length
        elif _SPACE < byte < 0x7F and byte not in (_LT, _GT, _QUOTE):
            if _is_address(text, stop):
                return start, stop
            stop += 1
        else:
            return start, stop


@_inner
def _mail(text: HostArray, at: int) -> tuple[int, int]:
    start, stop, dotted = at, at + 1, False
    while _is_host(_byte(text, stop)):
        dotted |= text[stop] == _DOT and _is_letter(_byte(text, stop + 1))
        stop += 1
    if not (dotted and _is_alnum(_byte(text, at + 1))):
        return at, at
    while _is_host(_byte(text, start - 1)) or _byte(text, start - 1) in (_UNDER, _PLUS, _PERCENT):
        start -= 1
    return start, stop


@_inner
def _mention_end(text: HostArray, at: int) -> int:
    stop = at + 1
    while True:
        byte = _byte(text, stop)
        joins = stop > at + 1 and byte in (_DOT, _DASH) and 97 <= _byte(text, stop + 1) <= 122
        length = _wide_letter(text, stop)
        if length:
            stop += length
        elif _is_name(byte) or joins:
            stop += 1
        else:
            return stop if stop > at + 1 else at


@_inner
def _entity_end(text: HostArray, at: int) -> int:
    stop, name = at, at + 1
    while True:
        end = name + (_byte(text, name) == _POUND)
        while _is_alnum(_byte(text, end)) and end - name < _LONGEST_ENTITY:
            end += 1
        if end - name < 2 or _byte(text, end) != _SEMI:
            return stop
        stop = end + 1
        if not _spells(text, name, _AMP_NAME):
            return stop
        name = stop


@_inner
def _tag_end(text: HostArray, at: int) -> int:
    if _spells(text, at + 1, _CDATA):
        return at + 9
    name = at + 1 + (_byte(text, at + 1) == _SLASH)
    declares = _byte(text, at + 1) in (_BANG, _QUERY)
    if not (declares or _is_letter(_byte(text, name))):
        return at
    after = name
    while _is_alnum(_byte(text, after)) or _byte(text, after) in (_DASH, _COLON):
        after += 1
    stop, bare, assigns = after, True, False
    while _byte(text, stop) != _GT:
        byte = _byte(text, stop)
        if byte in (_LT, EDGE):
            return at
        bare &= byte <= _SPACE or byte == _SLASH
        assigns |= byte == _EQUALS and _is_letter(_byte(text, stop - 1))
        stop += 1
    if not (declares or bare or (assigns and text[after] <= _SPACE)):
        return at
    for code, length in ((_SCRIPT, 6), (_STYLE, 5)):
        if name == at + 1 and after == name + length and _spells(text, name, code):
            return max(stop + 1, _closing(text, stop, code))
    return stop + 1


@_inner
def _closing(text: HostArray, at: int, name: int) -> int:
    while _byte(text, at) != EDGE:
        if text[at] == _LT:
            if _byte(text, at + 1) == _SLASH and _spells(text, at + 2, name):
                return at
            if _spells(text, at + 1, name):
                break
        at += 1
    return 0
