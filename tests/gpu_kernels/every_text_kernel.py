"""Launches every tokenising kernel on small texts, for compute-sanitizer to watch:

compute-sanitizer --error-exitcode 1 --tool memcheck --kernel-name-exclude kns=cupy_ \\
    python -m tests.gpu_kernels.every_text_kernel
"""

from unittest.mock import patch

import cupy
import numpy as np

from tests.text.test_twins import MIXED, arrays, scraps
from tests.topics.texts import documents
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.text import cuda_cutting
from warploom.gpu_kernels.text.room import HOST, Room
from warploom.params.text import TokenParams
from warploom.text.corpus import corpus_from
from warploom.text.scanning import scan

if __name__ == "__main__":
    cupy.cuda.set_allocator(None)  # the pool would hide a read just past an array
    texts, params = [*scraps(200), *MIXED, "/", ".", "@", "<", "&"], TokenParams(languages="en,de")
    live = np.arange(len(texts)) % 5 > 0
    with patch.object(cuda_cutting, "BATCH_BYTES", 2048):
        ours, twin = (
            arrays(corpus_from(scan(documents(texts), params, room), params, room, lambda: live))
            for room in (Room(choose_devices("cuda")[0]), HOST)
        )
    assert ours == twin
    print("The text kernels agree with their twins.")
