"""Relates a model's topics to a graph whose vertices are its documents."""

import logging
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from warploom.analyses.cohesion import chance
from warploom.analyses.cohesion.owners import main_topics
from warploom.autotune.selection import choose_triangle_config
from warploom.cluster.teams import home_device, open_team
from warploom.cluster.workers import Team
from warploom.doubts import doubt
from warploom.gpu_kernels import csr, devices
from warploom.gpu_kernels.cohesion import ONE, DegreeSums, tallies_for
from warploom.gpu_kernels.csr.vertices import Figures, figures
from warploom.gpu_kernels.strings.numberer import renumbered
from warploom.gpu_kernels.triangles import labelling_for
from warploom.graphs.count_on_device import CountOptions
from warploom.graphs.counting import count, is_small
from warploom.graphs.documents import documents_of
from warploom.graphs.footprints import GPU_COHESION, budget_for
from warploom.graphs.vertex_figures import all_ids, beside, vertex_numbers
from warploom.params.compute import ComputeParams
from warploom.values.arrays import HostArray, to_host
from warploom.values.cohesion import Cohesion
from warploom.values.graph import Graph
from warploom.values.topics import TopicModel

MOST_WEDGES = 2**21  # that are looked at, to find which topics meet
_EMBEDDED = 5  # documents shown per topic
_FEW_MATCHED = 0.5  # of the documents or of the vertices, whichever are fewer

log = logging.getLogger(__name__)


def measure_cohesion(
    graph: Graph,
    model: TopicModel,
    ids: pa.Table,
    compute: ComputeParams,
    counted: pa.Table | None = None,
) -> Cohesion:
    """Count the triangles within each topic, and work out what shuffled topics would give.

    `ids` has each document's `id`, and perhaps the vertices that it belongs to (owners.py).
    `counted`, the graph's table of vertices, spares a count. The steps between the counts run on
    the GPU too, if all fits.
    """
    home, limit = home_device(compute), compute.memory_limit
    need = GPU_COHESION.of(graph.edges, graph.size)
    with open_team(compute, small=is_small(graph)) as team:
        free = partial(devices.free_bytes, home)
        if home.kind == "cuda" and graph.edges and need <= budget_for(need, limit, home, free):
            with suppress(MemoryError), devices.using(home):
                return _measure(_uploaded(graph), model, ids, counted, team, limit)
        return _measure(graph.to_host(), model, ids, counted, team, limit)


def _uploaded(graph: Graph) -> Graph:
    from warploom.gpu_kernels.transfer import upload  # CuPy is optional

    return graph.moved(upload)


def _measure(
    graph: Graph,
    model: TopicModel,
    ids: pa.Table,
    counted: pa.Table | None,
    team: Team,
    limit: int | None,
) -> Cohesion:
    """`by_number` has each vertex number's topic. All else follows the table of vertices."""
    tallies, keep_alike = tallies_for(graph), labelling_for(graph).keep_alike
    order, topic_ids = vertex_numbers(graph), np.asarray(model.lineage.ids, np.int32)
    vertex_ids = all_ids(graph, order)
    names, main = main_topics(model, ids)
    documents = documents_of(graph, names, limit)
    matched = _matched(to_host(renumbered(order, documents)) >= 0, vertex_ids, names)
    by_number = renumbered(documents, beside(order, main.astype(np.int32, copy=False)))
    topics = renumbered(order, by_number)

    def figures_of(part: Graph) -> Figures:
        job = CountOptions(choose_triangle_config, limit=limit, per_vertex=True)
        return figures(order, csr.degrees(part), beside(order, count(part, team, job).at_vertex))

    if counted is None:
        on_side = figures_of(graph)
    else:
        on_side = Figures(*(beside(order, counted[name].to_numpy()) for name in Figures._fields))
    overall = within = tallies.by_degree(topics, on_side)
    if overall.unlabelled:  # these vertices take no part in a shuffle
        on_side = figures_of(keep_alike(graph, tallies.sides(by_number)))
        within = tallies.by_degree(topics, on_side)
    census = _census(overall, within)

    in_topic = figures_of(keep_alike(graph, by_number))
    sums = tallies.by_label(topics, len(topic_ids), in_topic)
    sizes = sums.vertices
    tops = tallies.leaders(topics, len(sizes), in_topic.triangles, on_side.triangles, _EMBEDDED)
    columns = {
        "topic": topic_ids,
        "documents": sizes,
        "edges": sums.degrees // 2,
        "triangles": sums.triangles // 3,
        "clustering": sums.clustering / ONE / np.maximum(sizes, 1),
        "transitivity": sums.triangles / np.maximum(sums.pairs, 1),
        **{f"shuffled_{name}": means for name, means in chance.by_label(census, sizes).items()},
        "embedded": _embedded(vertex_ids.take(tops[0]), sizes, *tops[1:]),
    }
    salt = int(np.random.SeedSequence(model.params.seed).generate_state(1, np.uint64)[0])
    met, stretch = tallies.meetings(graph, by_number, len(sizes), MOST_WEDGES, salt)
    return Cohesion(
        documents=model.documents,
        vertices=len(order),
        matched=matched,
        triangles=_corners(overall) // 3,
        topics=pa.table(columns),
        pairs=_pairs(met, stretch, sizes, census, topic_ids),
        pairs_exact=stretch == 1,
        triangles_with_topics=census.triangles,
    )


def _census(overall: DegreeSums, within: DegreeSums) -> chance.Census:
    """From the whole graph, and from its two sides: the labelled vertices and the others."""
    # A triangle that spans the sides has one labelled corner or two.
    spanning = (_corners(overall) - _corners(within)) // 3
    spanning_corners = int(overall.triangles.sum() - within.triangles.sum())
    return chance.Census(within.vertices, within.triangles, spanning_corners - spanning)


def _corners(sums: DegreeSums) -> int:
    return int(sums.triangles.sum()) + sums.unlabelled_triangles


def _matched(found: HostArray, vertex_ids: pa.Array, ids: pa.Array | pa.ChunkedArray) -> int:
    """How many vertices have `found` their document; with a note unless all match."""
    matched = int(np.count_nonzero(found))
    note = (
        f"{matched:,} of {len(vertex_ids):,} vertex ids are among the documents' {len(ids):,} ids"
    )
    if matched < _FEW_MATCHED * min(len(vertex_ids), len(ids)):
        stray = vertex_ids[int(found.argmin())].as_py()
        doubt(
            f"Only {note}, so cohesion says little. A vertex id is {stray!r:.60} and a document id "
            f"{ids[0].as_py()!r:.60}; choose the ids with --id-column or --vertex-column, "
            "--source-column and --target-column."
        )
    elif matched < max(len(vertex_ids), len(ids)):
        log.info("%s.", note)
    return matched


def _embedded(
    ids: pa.Array, sizes: HostArray, topics: HostArray, in_topic: HostArray, labelled: HostArray
) -> pa.Array:
    """A list for each topic, from vertices sorted by topic and two counts of their triangles."""
    members = pa.StructArray.from_arrays(
        [ids, in_topic, chance.at_vertices(labelled, topics, sizes)],
        ["id", "triangles", "shuffled_triangles"],
    )
    starts = topics.searchsorted(np.arange(len(sizes) + 1))
    return pa.ListArray.from_arrays(starts.astype(np.int32), members)


def _pairs(
    met: HostArray, weight: float, sizes: HostArray, census: chance.Census, topic_ids: HostArray
) -> pa.Table:
    """The pairs of topics that share a triangle, those furthest above chance first."""
    keys, times = np.unique(met, return_counts=True)
    first, second = np.divmod(keys, len(sizes))
    found = np.rint(times * weight).astype(np.int64)
    expected = chance.in_both(census, sizes[first], sizes[second], int(sizes.sum()))
    columns = (topic_ids[first], topic_ids[second], found, expected)
    order = np.argsort(expected - found, kind="stable")
    names = ["topic", "other", "triangles", "shuffled_triangles"]
    return pa.table([column[order] for column in columns], names)
