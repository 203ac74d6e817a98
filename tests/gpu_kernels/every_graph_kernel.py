"""Launches every CSR and triangle kernel on small graphs, for compute-sanitizer to watch:

compute-sanitizer --error-exitcode 1 --tool memcheck --kernel-name-exclude kns=cupy_ \\
    python -m tests.gpu_kernels.every_graph_kernel [STEP...]

Use racecheck too, which warns about CuPy's own scans unless they are excluded.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import cupy
import numpy as np

from tests.analyses.test_cohesion import measure
from tests.gpu_kernels.test_cuda_csr import assert_built, rows_of_every_length
from tests.gpu_kernels.test_cuda_triangles import GRAPHS, assert_exact, case
from tests.gpu_kernels.test_strings import assert_numbered, words
from tests.graphs.samples import skewed
from tests.oracles import triangles as oracle
from tests.readers.test_plain_lines import LINES, assert_alike
from warploom.gpu_kernels.csr import cuda, cuda_bins, cuda_streaming
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.scratch import Scratch
from warploom.gpu_kernels.triangles import cuda_index, open_counter
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.values.graph import Edges

VARIANTS = [config for config in CONFIGS if config.block_size == 128]


def building(gpu):
    rows = skewed(1, 3000, 20_000)
    assert assert_built(*rows, gpu).ranked
    with patch.object(cuda_bins, "ONE_PASS_ITEMS", 0):
        assert_built(*rows, gpu)
        with patch.object(cuda, "_rank", lambda _: (None, None, False)):
            assert_built(*rows_of_every_length(), gpu)
    streamed = cuda_streaming.build(Edges(*rows), 2**21 + 150_000, Scratch())
    assert open_counter(streamed, gpu, VARIANTS[0]).count() == oracle.summary(*rows)["triangles"]


def strings(gpu):
    assert_numbered(gpu, [[words(1, 3000), words(2, 3000)], [words(3, 9000)]])
    with tempfile.TemporaryDirectory() as folder:
        assert_alike(Path(folder), f"source,target\n{LINES}\n\nW1\n", bad_lines="skip")


def shares_and_core(gpu):
    graph, expected = case("skewed")
    eager = {"CORE_START_UP": 0, "PRODUCTS_PER_LOOKUP": 1e12, "CORE_BYTES_PER_EDGE": 1e6}
    with patch.multiple(cuda_index, **eager), patch.object(cuda_bins, "ONE_PASS_ITEMS", 0):
        for config in VARIANTS:
            counter = open_counter(graph, gpu, config)
            assert sum(counter.count(share, 3) for share in range(3)) == np.sum(expected) // 3


def labels(gpu):
    assert measure(device=gpu.kind).summary() == measure(device="cpu").summary()


def awkward_graphs(gpu):
    for name in GRAPHS:
        for config in VARIANTS:
            if not config.core:  # these graphs are too small to get one
                assert_exact(*case(name), gpu, config)
        print(name, flush=True)


if __name__ == "__main__":
    cupy.cuda.set_allocator(None)  # a pool would hide a step past an array's end
    for step in (building, strings, shares_and_core, labels, awkward_graphs):
        if step.__name__ in sys.argv or len(sys.argv) == 1:
            step(choose_devices("cuda")[0])
            print(step.__name__, "passed", flush=True)
