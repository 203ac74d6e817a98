"""How large an input may be. Each limit is far above real use, and bounds what a bad file costs."""

LINE_BYTES = 64 << 20  # a line, a quoted cell or a file that is one document
DOCUMENT_TOKENS = 16 << 20  # in a counted corpus
VOCABULARY = 10_000_000  # words of a counted corpus
CUTS = 16 << 20  # separators and line breaks in a row with quoted cells
CELL_PAIRS = 18_000_000  # edges from one row: each pair of 6,000 authors
JSON_DEPTH = 200
JSON_BYTES = 128 << 20  # a JSON file that is one value, and so cannot be streamed
ARCHIVE_FILES = 1_000_000
NESTED_PACKING = 3  # layers of compression, or of archives in archives

GLANCE_BYTES = 512 << 10  # of a file, for `warploom inspect`

EXPANSION = 500
EXPANSION_FLOOR = 64 << 20
DECLARED_FLOOR = 1 << 20
DECLARED_IN_SOURCE = 16 << 20  # the floors of a folder's or an archive's files, together
_ROW_BYTES = 16  # about what a row or a token costs further on


def most_unpacked(packed_bytes: int, unit: str = "bytes") -> int:
    """How many bytes, rows or tokens may come out of so many bytes."""
    return EXPANSION_FLOOR // (1 if unit == "bytes" else _ROW_BYTES) + EXPANSION * packed_bytes


def most_declared(file_bytes: int, floor: int = DECLARED_FLOOR) -> int:
    """How many vertices or documents a file may declare, whether or not it goes on to use them."""
    return floor + 4 * file_bytes


def in_words(size: int) -> str:
    return f"{size / (1 << 20):g} MiB"
