"""The digests by which a repeated row is told from a corrected one."""

import pyarrow as pa

from warploom.gpu_kernels import digests as module
from warploom.gpu_kernels.digests import digests


def test_texts_that_differ_have_different_digests_wherever_they_stand(monkeypatch):
    a, b = "12345678", "abcdefgh"
    texts = ["\0" * size for size in range(20)] + [a + b, b + a, a + a, b + b, a, a + "\1"]
    texts += [f"{'x' * at}y{'x' * (40 - at)}" for at in range(41)] + list(map(str, range(5000)))
    found = digests(pa.array(texts)).tolist()
    assert len(set(found)) == len(texts)
    monkeypatch.setattr(module, "_BYTES_AT_ONCE", 500)
    assert digests(pa.array(["z", None, *texts[::-1]])[1:]).tolist() == [found[0], *found[::-1]]
    assert not len(digests(pa.array([], pa.string())))
