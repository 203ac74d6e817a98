"""The programs that build a CSR on a GPU, and work out its vertices' figures."""

from collections.abc import Iterator
from functools import cache

from warploom.gpu_kernels.compile import Program

# Items that a thread bins, by the bytes of a value. A tile must fit 48 KiB of shared memory.
BATCHES = {4: 12, 8: 8}
STREAMING = Program.of("csr/stream.cu")


@cache
def numbering(id_bytes: int, wide: bool) -> Program:
    kind = "int" if id_bytes == 4 else "i64"
    return Program.of("csr/number.cu", ID=kind, BATCH=BATCHES[4], WIDE=int(wide))


@cache
def bucketing(value_bytes: int, wide: bool) -> Program:
    kind = "int" if value_bytes == 4 else "u64"
    return Program.of("csr/bucket.cu", VALUE=kind, BATCH=BATCHES[value_bytes], WIDE=int(wide))


@cache
def sorting(wide: bool) -> Program:
    return Program.of("csr/sort_rows.cu", WIDE=int(wide))


@cache
def vertices(wide: bool) -> Program:
    return Program.of("csr/vertices.cu", WIDE=int(wide))


def programs() -> Iterator[Program]:
    yield STREAMING
    for wide in (False, True):
        yield from (sorting(wide), vertices(wide))
        for size in (4, 8):
            yield from (numbering(size, wide), bucketing(size, wide))
