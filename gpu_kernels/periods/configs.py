"""The program that dates edges and triangles on a GPU."""

from collections.abc import Iterator
from functools import cache

from warploom.gpu_kernels.compile import Program


@cache
def dating(wide: bool) -> Program:
    return Program.of("periods/dating.cu", WIDE=int(wide))


def programs() -> Iterator[Program]:
    yield from map(dating, (False, True))
