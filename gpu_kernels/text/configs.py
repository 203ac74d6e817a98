"""The programs that tokenise on a GPU."""

from collections.abc import Iterator

from warploom.gpu_kernels.compile import Program

MARKUP = Program.of("text/markup.cu")
CUTTING = Program.of("text/cut.cu")
TOKENS = Program.of("text/tokens.cu")

BLOCK = 256


def programs() -> Iterator[Program]:
    yield from (MARKUP, CUTTING, TOKENS)
