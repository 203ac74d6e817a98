"""The programs that build a CSR on a GPU, and work out its vertices' figures."""

from collections.abc import Iterator
from functools import cache

from warploom.gpu_kernels.compile import Program

STREAMING = Program.of("csr/stream.cu")


@cache
def numbering(id_bytes: int) -> Program:
    return Program.of("csr/number.cu", ID="int" if id_bytes == 4 else "i64")


@cache
def bucketing(wide: bool) -> Program:
    return Program.of("csr/bucket.cu", WIDE=int(wide))


@cache
def sorting(wide: bool) -> Program:
    return Program.of("csr/sort_rows.cu", WIDE=int(wide))


@cache
def vertices(wide: bool) -> Program:
    return Program.of("csr/vertices.cu", WIDE=int(wide))


def programs() -> Iterator[Program]:
    yield from (numbering(4), numbering(8), STREAMING)
    for wide in (False, True):
        yield from (bucketing(wide), sorting(wide), vertices(wide))
