"""The programs of the CUDA truss kernels, and their tuned values."""

from collections.abc import Iterator

from warploom.gpu_kernels.compile import Program

INDEXING = Program.of("truss/index.cu")
TRIANGLES = Program.of("truss/triangles.cu", DEPTH=4)
PEELING = Program.of("truss/peel.cu", BLOCK_SIZE=512, BLOCKS=3, TASKS=4, DEPTH=2)
MEMBERS = Program.of("truss/members.cu")


def programs() -> Iterator[Program]:
    yield from (INDEXING, TRIANGLES, PEELING, MEMBERS)
