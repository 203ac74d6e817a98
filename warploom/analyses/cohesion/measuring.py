"""Relates a model's topics to a graph whose vertices are its documents."""

import logging
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from warploom.analyses.cohesion import chance, tallies
from warploom.autotune.selection import choose_triangle_config
from warploom.cluster.teams import home_device, open_team
from warploom.cluster.workers import Team
from warploom.doubts import doubt
from warploom.gpu_kernels import csr, devices
from warploom.gpu_kernels.triangles import labelling_for
from warploom.graphs.count_on_device import CountOptions
from warploom.graphs.counting import count, is_small
from warploom.graphs.footprints import GPU_COHESION, budget_for
from warploom.graphs.vertex_figures import beside, user_ids, vertex_numbers
from warploom.params.compute import ComputeParams
from warploom.values.arrays import Array, HostArray, namespace, to_host
from warploom.values.cohesion import Cohesion
from warploom.values.graph import Graph
from warploom.values.ids import match_ids
from warploom.values.topics import TopicModel

_EMBEDDED = 5  # documents shown per topic
_FEW_MATCHED = 0.5  # of the documents or of the vertices, whichever are fewer

log = logging.getLogger(__name__)


def measure_cohesion(
    graph: Graph, model: TopicModel, ids: pa.Table, compute: ComputeParams
) -> Cohesion:
    """Count the triangles within each topic, and work out what shuffled topics would give.

    `ids` has each document's `id`, and perhaps the `vertex` that it belongs to. The steps between
    the counts run on the GPU too, if all fits.
    """
    home, limit = home_device(compute), compute.memory_limit
    need = GPU_COHESION.of(graph.edges, graph.size)
    with open_team(compute, small=is_small(graph)) as team:
        free = partial(devices.free_bytes, home)
        if home.kind == "cuda" and graph.edges and need <= budget_for(need, limit, home, free):
            with suppress(MemoryError), devices.using(home):
                return _measure(_uploaded(graph), model, ids, team, limit)
        return _measure(graph.to_host(), model, ids, team, limit)


def _uploaded(graph: Graph) -> Graph:
    from warploom.gpu_kernels.transfer import upload  # CuPy is optional

    return graph.moved(upload)


def _measure(
    graph: Graph, model: TopicModel, ids: pa.Table, team: Team, limit: int | None
) -> Cohesion:
    xp = namespace(graph.offsets)
    order = vertex_numbers(graph, None if graph.present is None else csr.degrees(graph))
    names, main = (
        _owners(model, ids) if "vertex" in ids.schema.names else (ids["id"], model.main_topics)
    )
    documents = xp.asarray(_documents_of(user_ids(graph, order), names))
    topics = xp.full(graph.size, -1, np.int32)
    topics[order[documents >= 0]] = xp.asarray(main)[documents[documents >= 0]]

    def counted(part: Graph) -> tuple[Array, Array]:
        """Each vertex's degree and triangles."""
        tally = count(
            part, team, CountOptions(choose_triangle_config, limit=limit, per_vertex=True)
        )
        return csr.degrees(part), beside(topics, tally.at_vertex)

    keep_alike = labelling_for(graph).keep_alike
    degrees, overall = counted(graph)
    on_side = overall
    if bool((topics[order] < 0).any()):  # these vertices take no part in a shuffle
        degrees, on_side = counted(keep_alike(graph, (topics >= 0).astype(np.int32)))
    census = tallies.take_census(topics, degrees, on_side, overall)
    degrees, in_topic = counted(keep_alike(graph, topics))

    topic_ids = np.asarray(model.lineage.ids, np.int32)
    sizes = tallies.totals(topics, len(topic_ids), xp.ones_like(topics))
    tops = tallies.most_embedded(topics, order, in_topic, _EMBEDDED)
    columns = {
        "topic": topic_ids,
        "documents": sizes,
        **tallies.by_label(topics, sizes, degrees, in_topic),
        **{f"shuffled_{name}": means for name, means in chance.by_label(census, sizes).items()},
        "embedded": _embedded(
            user_ids(graph, tops), sizes, *(to_host(a[tops]) for a in (topics, in_topic, on_side))
        ),
    }
    sample = tallies.sample_triangles(graph, model.params.seed)
    return Cohesion(
        documents=model.documents,
        vertices=len(order),
        matched=int((documents >= 0).sum()),
        triangles=int(overall.sum()) // 3,
        topics=pa.table(columns),
        pairs=_pairs(tallies.meetings(sample, topics, sizes, census), topic_ids),
        pairs_exact=sample.weight == 1,
        triangles_with_topics=census.triangles,
    )


def _owners(model: TopicModel, ids: pa.Table) -> tuple[pa.Array, HostArray]:
    """The vertices that documents belong to, and the topic with most of each one's tokens."""
    from scipy import sparse  # slow to import

    names = ids["vertex"].drop_null().unique()
    firsts, owners = np.unique(match_ids(ids["vertex"], names), return_inverse=True)
    counts = model.doc_topic
    rows = np.repeat(owners, np.diff(counts.offsets))
    shape = (len(firsts), model.n_topics)
    tokens = sparse.csr_array((counts.values.astype(np.int64), (rows, counts.columns)), shape)
    main = np.where(np.diff(tokens.indptr) > 0, tokens.argmax(axis=1), -1).astype(np.int32)
    return names.take(firsts[firsts >= 0]), main[firsts >= 0]


def _documents_of(vertex_ids: pa.Array, ids: pa.Array | pa.ChunkedArray) -> HostArray:
    """The position of each vertex's document, or -1; with a note unless all match."""
    documents = match_ids(vertex_ids, ids)
    matched = int((documents >= 0).sum())
    note = (
        f"{matched:,} of {len(vertex_ids):,} vertex ids are among the {len(ids):,} documents' ids"
    )
    if matched < _FEW_MATCHED * min(len(vertex_ids), len(ids)):
        stray = vertex_ids[int(documents.argmin())].as_py()
        doubt(
            f"Only {note}, so cohesion says little. A vertex id is {stray!r:.60} and a document id "
            f"{ids[0].as_py()!r:.60}; choose the ids with --id-column or --vertex-column, "
            "--source-column and --target-column."
        )
    elif matched < max(len(vertex_ids), len(ids)):
        log.info("%s.", note)
    return documents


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


def _pairs(met: tallies.Meetings, topic_ids: HostArray) -> pa.Table:
    return pa.table(
        {
            "topic": topic_ids[met.first],
            "other": topic_ids[met.second],
            "triangles": met.found,
            "shuffled_triangles": met.expected,
        }
    )
