"""Counts the edges and triangles that each period adds, and how many lie within one topic."""

import numpy as np
import pyarrow as pa

from warploom.analyses.calendar import Calendar, calendar_for, times_in
from warploom.analyses.cohesion.owners import belonging, main_topics
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.periods import dating_for
from warploom.gpu_kernels.threads import slices
from warploom.graphs.documents import documents_of, vertices_of
from warploom.graphs.vertex_figures import beside, home_of, vertex_numbers
from warploom.parallel import in_order
from warploom.params.trends import Unit
from warploom.values.answers import Periods
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.arrow import from_numpy
from warploom.values.graph import NO_TIME, Edges, Graph
from warploom.values.topics import TopicModel

_ROWS_AT_ONCE = 1 << 21
_LOOKED_AT = 100_000  # of the edges' times, to choose the period


def measure_periods(
    graph: Graph,
    rows: Edges,
    model: TopicModel,
    records: pa.Table,
    ids: pa.Table,
    period: Unit | None,
    timezone: str,
    limit: int | None = None,
) -> Periods:
    """An edge without a time of its own takes the later of its ends' first documents' times."""
    times, dated = times_in(records)
    calendar = calendar_for(np.append(times[dated], _some_times(rows)), period, timezone)
    count, dating = len(calendar.starts), dating_for(graph)
    with using(home_of(graph)):
        owners, documents = belonging(ids)
        vertices = to_host(vertices_of(graph, owners, limit))[dated[documents]]
        steps = calendar.steps(times[documents[dated[documents]]]).astype(np.int32)
        firsts = np.full(graph.size + 1, count, np.int32)  # the last is for documents off the graph
        np.minimum.at(firsts, vertices, steps)
        names, main = main_topics(model, ids)
        topics = np.append(main, -1).astype(np.int32)[to_host(documents_of(graph, names, limit))]

        dates = beside(graph.offsets, np.full(graph.edges, count, np.int32))
        _date_by_rows(graph, rows, calendar, dates)
        dating.date_by_ends(graph, beside(dates, firsts[:-1]), count, dates)
        counts = dating.tally(graph, dates, beside(dates, topics), count)

    used = np.flatnonzero(counts[:-1, 0])
    edges, triangles, labelled, alike = counts[used].T
    shares = {"within_topic_share": alike, "shuffled_share": labelled * _chance_alike(topics)}
    table = {
        "period": calendar.moments(used),
        "edges": edges,
        "triangles": triangles,
        **{
            name: from_numpy(found / np.maximum(triangles, 1), valid=labelled > 0)
            for name, found in shares.items()
        },
    }
    return Periods(calendar.unit, pa.table(table), calendar.listed(used), *counts[-1, :2].tolist())


def _some_times(rows: Edges) -> HostArray:
    """The first and the last among them."""
    if rows.times is None or not (timed := rows.times != NO_TIME).any():
        return np.empty(0, np.int64)
    last, some = rows.times.max(), rows.times[:: len(rows) // _LOOKED_AT + 1]
    return np.append(some[some != NO_TIME], [rows.times.min(where=timed, initial=last), last])


def _date_by_rows(graph: Graph, rows: Edges, calendar: Calendar, dates: Array) -> None:
    if (times := rows.times) is None or not graph.edges:
        return
    numbers = to_host(vertex_numbers(graph))
    ids = numbers if graph.ids is None else to_host(graph.ids)[numbers]

    def numbered(piece: tuple[HostArray, ...]) -> list[HostArray]:
        *ends, own = (column[piece[2] != NO_TIME] for column in piece)
        if rows.names is None:
            ends = [np.searchsorted(ids, end) for end in ends]
        return [*(numbers[end] for end in ends), calendar.steps(own).astype(np.int32)]

    pieces = (
        (to_host(rows.src[own]), to_host(rows.dst[own]), times[own])
        for own in slices(len(rows), _ROWS_AT_ONCE)
    )
    for piece in in_order(numbered, pieces):
        first, second, periods = (beside(dates, column) for column in piece)
        dating_for(graph).date_by_rows(graph, first, second, periods, dates)


def _chance_alike(topics: HostArray) -> float:
    """That three of the vertices that have a topic get the same one in a shuffle."""
    sizes = np.bincount(topics[topics >= 0]).astype(float)
    total = sizes.sum()
    ways = total * (total - 1) * (total - 2)
    return float((sizes * (sizes - 1) * (sizes - 2)).sum() / max(ways, 1))
