"""The program that tallies triangles by label on a GPU."""

from collections.abc import Iterator
from functools import cache

from warploom.gpu_kernels.compile import Program


@cache
def tallying(wide: bool) -> Program:
    return Program.of("cohesion/tallies.cu", WIDE=int(wide))


def programs() -> Iterator[Program]:
    yield from map(tallying, (False, True))
