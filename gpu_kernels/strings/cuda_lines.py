"""Cuts two columns out of plain lines on the current GPU."""

import cupy
import numpy as np

from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.strings import Strings
from warploom.gpu_kernels.strings.configs import LINES
from warploom.gpu_kernels.strings.lines import PlainLines
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import HostArray

_BLOCK = 256
_SPAN = 64  # as in lines.cu


def split(lines: HostArray, form: PlainLines) -> Strings | None:
    """The columns of one or more whole lines, on the GPU. None unless all of them are plain."""
    text, spans = upload(lines), blocks_for(len(lines), _SPAN)
    before = cupy.zeros(spans + 1, np.int32)
    _launch("find_lines", spans, text, len(text), before, None)
    count = read(accumulate(before), -1)
    if 2 * form.width * count > len(text):  # some are too short, and would only take up memory
        return None
    starts, odd = cupy.zeros(count + 1, np.int32), cupy.zeros(1, np.int32)
    _launch("find_lines", spans, text, len(text), before, starts)
    places, offsets = cupy.empty(2 * count, np.int32), cupy.zeros(2 * count + 1, np.int64)
    rules = (upload(form.kinds()), ord(form.separator), form.width, *form.columns)
    _launch("split_lines", count, text, starts, count, *rules, places, offsets, odd)
    if read(odd, 0):
        return None
    data = cupy.empty(read(accumulate(offsets), -1), np.uint8)
    _launch("copy_cells", len(places), text, places, offsets, len(places), data)
    return Strings(data, offsets, 2)


def _launch(kernel: str, threads: int, *arguments: object) -> None:
    LINES.launch(kernel, blocks_for(threads, _BLOCK), _BLOCK, *arguments)
