"""The programs that number strings on a GPU."""

from collections.abc import Iterator

from warploom.gpu_kernels.compile import Program

DICTIONARY = Program.of("strings/dictionary.cu")
LINES = Program.of("strings/lines.cu")


def programs() -> Iterator[Program]:
    yield from (DICTIONARY, LINES)
