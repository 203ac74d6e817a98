"""Linear algebra on points, on a GPU: launches points.cu."""

import cupy
import numpy as np

from warploom.gpu_kernels.launching import blocks_for
from warploom.gpu_kernels.lda.configs import POINTS
from warploom.gpu_kernels.lda.shapes import CROSS_RUN, Rows
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import Array, HostArray
from warploom.values.mixtures import LEADING


def put(array: HostArray) -> Array:
    return upload(array.ravel()).reshape(array.shape)


def combine(rows: Rows, points: Array) -> Array:
    out = cupy.empty((rows.size, points.shape[1]), np.float32)
    matrix = upload(rows.offsets), rows.size, upload(rows.items), upload(rows.values)
    _launch("combine", out.size, *matrix, points, points.shape[1], out)
    return out


def project(points: Array, onto: HostArray) -> Array:
    out = cupy.empty((len(points), len(onto)), np.float32)
    matrix = put(onto.T.astype(np.float32))
    _launch("project", out.size, points, *points.shape, matrix, len(onto), out)
    return out


def cross(left: Array, right: Array) -> HostArray:
    rows, width = left.shape
    out = cupy.empty((blocks_for(rows, CROSS_RUN), width, width), np.float32)
    _launch("cross", out.size, left, right, rows, width, CROSS_RUN, out)
    return np.asarray(out.get().sum(axis=0, dtype=np.float64))


def normalise(points: Array, centre: HostArray) -> None:
    _launch("normalise", 32 * len(points), points, *points.shape, put(centre))


def largest(scores: Array) -> HostArray:
    out = cupy.empty(len(scores), np.int32)
    _launch("largest", len(scores), scores, *scores.shape, out)
    return np.asarray(out.get())


def leading_rows(scores: Array) -> tuple[HostArray, HostArray]:
    found, cells = (cupy.empty((scores.shape[1], LEADING), kind) for kind in (np.int32, np.float32))
    POINTS.launch(
        "leading_rows", blocks_for(len(found), 32), 32, scores, *scores.shape, found, cells
    )
    return found.get(), cells.get()


def _launch(kernel: str, threads: int, *arguments: object) -> None:
    POINTS.launch(kernel, blocks_for(threads, 256), 256, *arguments)
