"""Summarises a graph's vertices for the report: two histograms and the top rows."""

from typing import Any

import numpy as np
import pyarrow as pa

from warploom.report.ranking import best

_TOP = 10
_CLUSTERING_BINS = 10


def summed_up(vertices: pa.Table) -> dict[str, Any]:
    return {
        "top": top_vertices(vertices),
        "degrees": degree_bins(vertices),
        "clustering": clustering_bins(vertices),
    }


def top_vertices(vertices: pa.Table) -> list[dict[str, Any]]:
    """The rows with most triangles and, among equals, most neighbours."""
    degrees = vertices["degree"].to_numpy()
    scores = vertices["triangles"].to_numpy() + degrees / (degrees.max(initial=0) + 1.0)
    return list(vertices.take(best(scores, _TOP)).to_pylist())


def degree_bins(vertices: pa.Table) -> dict[str, int]:
    """Vertices by degree, in bins that double: 0, 1, 2–3, 4–7 and so on."""
    _, bits = np.frexp(vertices["degree"].to_numpy())
    counts = np.bincount(bits).tolist()
    names = ["0", "1", *(f"{1 << b:,}–{(2 << b) - 1:,}" for b in range(1, len(counts)))]
    return {names[b]: counts[b] for b in range(bits.min(), len(counts))}


def clustering_bins(vertices: pa.Table) -> dict[str, int]:
    """Vertices by local clustering, without those that have too few neighbours to have one."""
    clustering = vertices["clustering"].to_numpy()[vertices["degree"].to_numpy() > 1]
    # As a float, 0.3 is slightly under 3/10. The 1e-9 keeps such values out of the bin below.
    bins = np.minimum(clustering * _CLUSTERING_BINS + 1e-9, _CLUSTERING_BINS - 1).astype(int)
    return {
        f"{b / _CLUSTERING_BINS:.1f}–{(b + 1) / _CLUSTERING_BINS:.1f}": count
        for b, count in enumerate(np.bincount(bins, minlength=_CLUSTERING_BINS).tolist())
    }
