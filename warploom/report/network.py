"""Lays a small network out on a ring, so that every vertex has a line of its own for its name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from warploom.values.arrays import HostArray

LINE = 30  # pixels from one name to the next: room for two lines
HALF_WIDTH = 100  # of the ring, which groups.css stretches to the room that there is
_LEAST_RADIUS, _MOST_RADIUS = 3, 7


def network(
    ids: Sequence[Any], degrees: Sequence[int], edges: Sequence[int], bridges: Sequence[bool]
) -> dict[str, Any]:
    """The `height`, the `vertices`, and an SVG `box` and `path`. Edges are pairs of positions.

    x is measured from the middle, and a name goes on its vertex's outer side.
    """
    pairs = np.reshape(edges, (-1, 2)).astype(np.int64)
    turns = _ring_order(len(ids), pairs).argsort()
    right = (len(ids) + 1) // 2  # these go down the right side, and the rest up the left
    left, on_right = len(ids) - right, turns < right
    steps = np.where(on_right, turns - (right - 1) / 2, (left - 1) / 2 - (turns - right))
    reach = min(HALF_WIDTH, 20 + LINE * right / 2)
    x = np.where(on_right, 1, -1) * reach * np.sqrt(1 - (steps / (right / 2 - 0.2)) ** 2)
    y = LINE * (steps + right / 2)
    x, y = x.round().astype(int).tolist(), y.round().astype(int).tolist()

    def edge(a: int, b: int) -> str:
        """Bent towards the middle, or those along the ring would hide each other."""
        towards = LINE * right / 2
        pull = min(0.5, (abs(x[a] - x[b]) + abs(y[a] - y[b])) / (4 * reach))
        bend = (x[a] + x[b]) / 2 * (1 - pull), (y[a] + y[b]) / 2 * (1 - pull) + towards * pull
        return f"M{x[a]} {y[a]}Q{bend[0]:.0f} {bend[1]:.0f} {x[b]} {y[b]}"

    radii = np.maximum(_MOST_RADIUS * np.sqrt(np.divide(degrees, max(degrees))), _LEAST_RADIUS)
    return {
        "height": LINE * right,
        "box": f"{-HALF_WIDTH} 0 {2 * HALF_WIDTH} {LINE * right}",
        "vertices": [
            dict(zip(("id", "degree", "x", "y", "radius", "bridge"), row, strict=True))
            for row in zip(ids, degrees, x, y, radii.round(1).tolist(), bridges, strict=True)
        ],
        "path": "".join(map(edge, *pairs.T.tolist())),
    }


def _ring_order(size: int, pairs: HostArray) -> HostArray:
    """From the first vertex, go on to the one that shares most neighbours with the last."""
    linked = np.eye(size)
    linked[pairs[:, 0], pairs[:, 1]] = linked[pairs[:, 1], pairs[:, 0]] = 1
    shared, degrees = linked @ linked, linked.sum(axis=1)
    likeness = shared / (degrees[:, None] + degrees - shared)
    order = [0]
    while len(order) < size:
        likeness[:, order[-1]] = -1
        order.append(int(likeness[order[-1]].argmax()))
    return np.array(order)
