"""64 bits that stand for a string. They are stored, so no library's version may change them."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.text.texts import Texts
from warploom.gpu_kernels.threads import slices, spread
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, from_strings

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_BYTES_AT_ONCE = 4 << 20
_PADS = ["\1".ljust(8 - rest, "\0") for rest in range(8)]  # no two texts are alike once padded


def digests(texts: pa.Array) -> HostArray:
    """A uint64 for each text. A null has that of an empty one."""
    whole = Texts.of(texts)
    runs = slices(len(texts), 1 + len(texts) * _BYTES_AT_ONCE // (1 + whole.weight))
    found = spread(lambda run: _digests(whole.between(run.start, run.stop)), runs)
    return np.concatenate([np.empty(0, np.uint64), *found])


def mixed(digest: HostArray, more: HostArray) -> HostArray:
    """Digests that also stand for `more`, which are integers."""
    product = digest * _ODD
    return np.asarray((product ^ product >> _HALF) + more.astype(np.uint64))


def _digests(texts: Texts) -> HostArray:
    """A polynomial whose coefficients are the hashes of each 8 bytes.

    NumPy does it, since importing Numba for this alone would cost a run on a GPU a second.
    """
    pads = from_strings(_PADS).take(from_numpy(np.diff(texts.bounds) & 7))
    data, bounds = Texts.of(
        pc.binary_join_element_wise(texts.strings(), pads, from_strings([""])[0])
    )
    eights, firsts = data.view("<u8"), bounds[:-1] >> 3
    words = eights >> _HALF
    words ^= eights
    words *= _ODD
    halves = words.view(np.uint32)
    halves[0::2] ^= halves[1::2]
    bits = len(words).bit_length()
    words *= _powers(int(_ODD), bits)[: len(words)]
    sums: HostArray = np.add.reduceat(words, firsts)
    sums *= _powers(pow(int(_ODD), -1, 2**64), bits)[firsts]
    return sums


@lru_cache(maxsize=8)
def _powers(base: int, bits: int) -> HostArray:
    return np.cumprod(np.full(1 << bits, base, np.uint64))
