"""Linear algebra on points, on the host. Twin of points.cu.

BLAS is left out: its sums can depend on the number of threads.
"""

from collections.abc import Callable

import numpy as np
from numpy import float32

from warploom.gpu_kernels.lda.cpu_intrinsics import regrouping
from warploom.gpu_kernels.lda.shapes import CROSS_RUN, Rows
from warploom.gpu_kernels.threads import slices, spread
from warploom.host import cores
from warploom.values.arrays import HostArray
from warploom.values.mixtures import LEADING

_LEAST_PRODUCTS = 1 << 20  # fewer are not worth a thread


def put(array: HostArray) -> HostArray:
    return np.ascontiguousarray(array)


def combine(rows: Rows, points: HostArray) -> HostArray:
    out = np.zeros((rows.size, points.shape[1]), float32)

    def fill(run: slice) -> None:
        _combine(rows.offsets[run.start :], rows.items, rows.values, points, out[run])

    _by_rows(fill, len(out), len(rows.items) * points.shape[1])
    return out


def project(points: HostArray, onto: HostArray) -> HostArray:
    out, onto = np.empty((len(points), len(onto)), float32), np.ascontiguousarray(onto, float32)
    _by_rows(lambda run: _project(points[run], onto, out[run]), len(out), points.size * len(onto))
    return out


def cross(left: HostArray, right: HostArray) -> HostArray:
    def part(run: slice) -> HostArray:
        columns = np.ascontiguousarray(left[run].T), np.ascontiguousarray(right[run].T)
        out = np.empty((left.shape[1], right.shape[1]), float32)
        _project(*columns, out)
        return out

    return np.asarray(np.sum(spread(part, slices(len(left), CROSS_RUN)), axis=0, dtype=np.float64))


def normalise(points: HostArray, centre: HostArray) -> None:
    points -= centre
    points /= np.sqrt(np.square(points).sum(axis=1, keepdims=True) + float32(1e-20))


def largest(scores: HostArray) -> HostArray:
    return np.asarray(scores.argmax(axis=1), np.int32)


def leading_rows(scores: HostArray) -> tuple[HostArray, HostArray]:
    found = np.full((scores.shape[1], LEADING), -1, np.int32)
    cells = np.full(found.shape, -1e30, float32)
    _leading_rows(scores, found, cells)
    return found, cells


def _by_rows(fill: Callable[[slice], None], rows: int, products: int) -> None:
    runs = min(products // _LEAST_PRODUCTS, 4 * cores()) + 1
    spread(fill, slices(rows, rows // runs + 1))


@regrouping
def _combine(
    offsets: HostArray, items: HostArray, values: HostArray, points: HostArray, out: HostArray
) -> None:
    for row in range(len(out)):
        for i in range(offsets[row], offsets[row + 1]):
            value, item = values[i], np.uint32(items[i])
            for c in range(out.shape[1]):
                out[row, c] += value * points[item, c]


@regrouping
def _project(points: HostArray, onto: HostArray, out: HostArray) -> None:
    for row in range(len(points)):
        for c in range(len(onto)):
            total = float32(0)
            for j in range(points.shape[1]):
                total += points[row, j] * onto[c, j]
            out[row, c] = total


@regrouping
def _leading_rows(scores: HostArray, found: HostArray, cells: HostArray) -> None:
    for row in range(len(scores)):
        for c in range(len(found)):
            score, place = scores[row, c], LEADING - 1
            if score > cells[c, place]:
                while place and cells[c, place - 1] < score:
                    cells[c, place], found[c, place] = cells[c, place - 1], found[c, place - 1]
                    place -= 1
                cells[c, place], found[c, place] = score, row
