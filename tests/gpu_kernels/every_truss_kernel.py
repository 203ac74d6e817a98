"""Launches every truss kernel on small graphs, for compute-sanitizer to watch:

compute-sanitizer --error-exitcode 1 --tool memcheck --kernel-name-exclude kns=cupy_ \\
    python -m tests.gpu_kernels.every_truss_kernel
"""

from unittest.mock import patch

import cupy

import warploom
from tests.analyses.test_groups import clique, planted
from tests.graphs.samples import skewed
from warploom.gpu_kernels.truss import cuda

if __name__ == "__main__":
    cupy.cuda.set_allocator(None)  # a pool would hide a step past an array's end
    graphs = [clique(1, 2, 3), planted(4), clique(*range(70)), tuple(skewed(1, 400, 4000))]
    with patch.object(cuda, "FEW_EDGES", 200):
        for edges in graphs:
            found, twin = (warploom.find_groups(edges, device=each) for each in ("cuda", "cpu"))
            assert found.device == "cuda"
            assert found.cores == twin.cores
            for name in ("groups", "members", "bridges", "trusses"):
                assert found.table(name) == twin.table(name)
            print(found, flush=True)
