"""Arrays reach every GPU of a team whole."""

import numpy as np
import pytest


@pytest.mark.parametrize("length", [0, 1, 1000, 1024])
def test_a_broadcast_reaches_each_gpu_in_pieces(gpu, length, monkeypatch):
    import cupy

    from warploom.gpu_kernels import transfer

    monkeypatch.setattr(transfer, "RELAYED_BYTES", 512)
    gpus = [*range(cupy.cuda.runtime.getDeviceCount()), 0, 0]
    array = cupy.arange(7, 7 + length, dtype=np.int32)
    copies = transfer.broadcast(array, gpus)
    assert copies[0] is array
    assert [copy.device.id for copy in copies] == gpus
    assert len({id(copy) for copy in copies}) == len(gpus)
    for copy in copies:
        np.testing.assert_array_equal(copy.get(), np.arange(7, 7 + length))
