"""Reads and writes Thrift's compact protocol, in which a Parquet file's footer is written.

No schema is needed: a struct is a dict from field numbers to `[type, value]`, so that what we do
not know is written back as it was.
"""

from io import BytesIO
from typing import Any

Struct = dict[int, list[Any]]

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_WIDTHS = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}  # a boolean takes a byte only in a list


def parse(data: bytes) -> Struct:
    struct: Struct = _read(BytesIO(data), _STRUCT)
    return struct


def serialise(value: Any, kind: int = _STRUCT) -> bytes:
    if kind in _WIDTHS:
        return bytes(value)
    if kind in (_I16, _I32, _I64):
        return _varint(value << 1 ^ value >> 63)
    if kind == _BINARY:
        return _varint(len(value)) + bytes(value)
    if kind in (_LIST, _SET):
        inner, items = value
        head = bytes([min(len(items), 15) << 4 | inner])
        size = _varint(len(items)) if len(items) >= 15 else b""
        return b"".join([head, size, *(serialise(item, inner) for item in items)])
    parts, last = [], 0
    for number, (inner, item) in value.items():
        near = 0 < number - last <= 15
        parts.append(bytes([(number - last) << 4 | inner if near else inner]))
        parts.append(b"" if near else serialise(number, _I16))
        parts.append(b"" if inner in (_TRUE, _FALSE) else serialise(item, inner))
        last = number
    return b"".join([*parts, b"\0"])


def _read(stream: BytesIO, kind: int) -> Any:
    if kind in _WIDTHS:
        return stream.read(_WIDTHS[kind])
    if kind in (_I16, _I32, _I64):
        zigzag = _read_varint(stream)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == _BINARY:
        return stream.read(_read_varint(stream))
    if kind in (_LIST, _SET):
        size, inner = divmod(stream.read(1)[0], 16)
        size = _read_varint(stream) if size == 15 else size
        return inner, [_read(stream, inner) for _ in range(size)]
    if kind != _STRUCT:
        raise ValueError(f"Parquet's footers have no Thrift type {kind}")
    fields, number = Struct(), 0
    while head := stream.read(1)[0]:
        step, inner = divmod(head, 16)
        number = number + step if step else _read(stream, _I16)
        fields[number] = [inner, None if inner in (_TRUE, _FALSE) else _read(stream, inner)]
    return fields


def _read_varint(stream: BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) & 128:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift


def _varint(value: int) -> bytes:
    digits = bytearray()
    while value > 127:
        digits.append(value & 127 | 128)
        value >>= 7
    return bytes([*digits, value])
