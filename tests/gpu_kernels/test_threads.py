"""Work that is spread over threads leaves nothing behind in their pool."""

import os
import threading
import weakref

import numpy as np

from warploom.gpu_kernels import threads


def test_a_busy_pool_keeps_none_of_a_finished_calls_arrays():
    release, pool = threading.Event(), threads._pool(os.getpid())
    try:
        for _ in range(threads.cores()):
            pool.submit(release.wait)
        array = np.arange(4)
        alive = weakref.ref(array)
        assert threads.spread(array.item, range(4), threads=3) == [0, 1, 2, 3]
        del array
        assert alive() is None
    finally:
        release.set()
