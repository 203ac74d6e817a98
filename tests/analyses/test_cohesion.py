"""Topics against links, checked by listing every triangle."""

import json
from collections import Counter
from fractions import Fraction
from functools import cache, partial
from itertools import combinations, permutations
from math import comb, perm
from statistics import fmean
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from tests.oracles import triangles as oracle
from warploom.analyses.cohesion import CohesionResult, chance, measuring
from warploom.analyses.cohesion.measuring import measure_cohesion
from warploom.analyses.cohesion.owners import main_topics
from warploom.doubts import collecting
from warploom.params.compute import ComputeParams
from warploom.pipeline.triangles import build_graph, count_graph
from warploom.values.counts import SparseCounts
from warploom.values.graph import Edges
from warploom.values.mixtures import Mixtures

TOPIC_IDS = (4, 9, 2, 7, 11)  # the last has no document
SIZES = (40, 30, 30, 20)
CHANCES = np.full((4, 4), 0.03) + 0.4 * np.eye(4)
CHANCES[1, 3] = CHANCES[3, 1] = 0.3
NETWORK = nx.stochastic_block_model(SIZES, CHANCES, seed=1)
SRC, DST = np.array(NETWORK.edges).T
# Vertex 0 has no document, that of vertex 1 has no words, and document 500 has no vertex.
POSITIONS = {**dict(enumerate(np.repeat(range(4), SIZES).tolist())), 1: -1, 500: 0}
del POSITIONS[0]
TOPIC = {vertex: TOPIC_IDS[position] for vertex, position in POSITIONS.items() if position >= 0}
TRIANGLES = oracle.all_triangles(oracle.neighbours(SRC, DST))


def measure(
    spell=str,
    device="cpu",
    rows=(SRC, DST),
    positions=POSITIONS,
    counted=False,
    built_on=None,
    **options,
):
    model = SimpleNamespace(
        mixtures_without_links=SimpleNamespace(main=lambda: np.array(list(positions.values()))),
        documents=len(positions),
        lineage=SimpleNamespace(ids=TOPIC_IDS),
        params=SimpleNamespace(seed=0),
    )
    compute = ComputeParams(device=device, **options)
    ids = pa.table({"id": [spell(vertex) for vertex in positions]})
    graph = build_graph(Edges(*rows), ComputeParams(device=built_on or device, **options))
    table = count_graph(graph, compute, per_vertex=True).table() if counted else None
    return measure_cohesion(graph, model, ids, compute, table)


def test_each_topic_has_the_figures_of_its_own_subgraph(device):
    summary = json.loads(json.dumps(measure(device=device.kind).summary(), allow_nan=False))
    assert (summary["matched"], summary["vertices"], summary["documents"]) == (119, 120, 120)
    *topics, unused = summary["topics"]
    for row in topics:
        inner = NETWORK.subgraph(v for v in NETWORK if TOPIC.get(v) == row["topic"])
        triangles = nx.triangles(inner)
        assert (row["documents"], row["edges"]) == (len(inner), inner.number_of_edges())
        assert row["triangles"] == sum(triangles.values()) // 3 > row["shuffled_triangles"]
        assert row["clustering"] == pytest.approx(nx.average_clustering(inner))
        assert row["transitivity"] == pytest.approx(nx.transitivity(inner))
        best = sorted(triangles.items(), key=lambda item: (-item[1], item[0]))[:5]
        assert [(member["id"], member["triangles"]) for member in row["embedded"]] == best
    assert (unused["topic"], unused["edges"], unused["embedded"]) == (11, 0, [])
    alike = sum(len({TOPIC.get(v, -v) for v in corners}) == 1 for corners in TRIANGLES)
    assert summary["within_topic_share"] == alike / len(TRIANGLES)
    with_topics = sum(all(v in TOPIC for v in corners) for corners in TRIANGLES)
    agree = sum(perm(row["documents"], 3) for row in topics) / perm(len(TOPIC) - 1, 3)
    assert summary["shuffled_share"] == pytest.approx(agree * with_topics / len(TRIANGLES))
    assert summary["reason"] is None


def pairs_of(result):
    return {frozenset((p["topic"], p["other"])): p["triangles"] for p in result.pairs.to_pylist()}


def test_pairs_are_exact_on_a_small_graph(device):
    expected = Counter(
        frozenset(pair)
        for corners in TRIANGLES
        for pair in combinations({TOPIC[v] for v in corners if v in TOPIC}, 2)
    )
    result = measure(device=device.kind)
    assert result.pairs_exact
    assert pairs_of(result) == expected
    assert next(iter(pairs_of(result))) == {9, 7}


def figures_of(network, members):
    inner = nx.Graph(network.subgraph(members))
    triangles = nx.triangles(inner)
    return {
        "edges": inner.number_of_edges(),
        "triangles": sum(triangles.values()) / 3,
        "clustering": nx.average_clustering(inner) if members else 0,
        "wedges": sum(comb(degree, 2) for _, degree in inner.degree),
        "at": triangles,
    }


@pytest.mark.parametrize(
    "labels",
    [
        (0, 0, 0, 0, 1, 1, 1, 2),
        (0, 0, 0, 0, 1, 1, 1, -1, -1, None, None),  # -1: no topic; None: no document
        (0, 0, 0, 0, 0, 1, 1, None),
        (0, 0, 0, 0, 0, -1),
        (0, 0, 0, None),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_chance_is_the_mean_over_all_shuffles(device, labels, seed):
    network = nx.gnp_random_graph(len(labels), 0.55, seed)
    network.add_edges_from([(0, 1), (1, 2), (0, 2), *nx.path_graph(len(labels)).edges])
    positions = {v: label for v, label in enumerate(labels) if label is not None} | {99: 1}
    result = measure(str, device.kind, np.array(network.edges).T, positions)
    labelled = [TOPIC_IDS[label] for label in labels if label not in (None, -1)]
    deals = [dict(enumerate(deal)) for deal in set(permutations(labelled))]
    figures = cache(partial(figures_of, network))
    triangles = oracle.all_triangles(oracle.neighbours(*np.array(network.edges).T))
    exactly = partial(pytest.approx, rel=1e-12)

    for row in result.topics.to_pylist():
        dealt = [figures(tuple(v for v in deal if deal[v] == row["topic"])) for deal in deals]
        for name in ("edges", "triangles", "clustering"):
            assert row[f"shuffled_{name}"] == exactly(fmean(each[name] for each in dealt))
        closed, wedges = (sum(each[name] for each in dealt) for name in ("triangles", "wedges"))
        assert row["shuffled_transitivity"] == exactly(3 * closed / max(wedges, 1))
        for member in row["embedded"]:
            kept = [each["at"][member["id"]] for each in dealt if member["id"] in each["at"]]
            assert member["shuffled_triangles"] == exactly(fmean(kept))
    assert result.topics["embedded"][0]

    met = [{deal.get(v) for v in corners} for deal in deals for corners in triangles]
    alike = sum(len(topics) == 1 and None not in topics for topics in met)
    assert result.shuffled_share == exactly(alike / len(met))
    assert bool(result.pairs) == (len(set(labelled)) > 1)
    for pair in result.pairs.to_pylist():
        both = sum({pair["topic"], pair["other"]} <= topics for topics in met)
        assert pair["shuffled_triangles"] == exactly(both / len(deals))


@pytest.mark.parametrize("size", [3, 1000, 9_000_000])
def test_clustering_by_chance_keeps_its_digits_on_a_large_graph(size):
    labelled, degrees = 10_000_000, (2, 70, 900)  # a vertex of each degree, with clustering 1
    corners = np.zeros(901, np.int64)
    corners[list(degrees)] = [comb(degree, 2) for degree in degrees]
    census = chance.Census(np.sign(corners), corners, 0)
    fewer_than_two = sum(
        Fraction(comb(size - 1, k) * comb(labelled - size, d - k), comb(labelled - 1, d))
        for d in degrees
        for k in (0, 1)
    )
    found = chance.by_label(census, np.array([size, labelled - size]))["clustering"][0]
    assert found == pytest.approx(float((3 - fewer_than_two) / labelled), rel=1e-11, abs=0)


def test_pairs_are_estimated_on_a_large_one(device, monkeypatch):
    counted = measure()
    exact = pairs_of(counted)
    monkeypatch.setattr(measuring, "MOST_WEDGES", 3000)
    result = measure(device=device.kind)
    assert not result.pairs_exact
    assert pairs_of(result)[frozenset({9, 7})] == pytest.approx(exact[frozenset({9, 7})], rel=0.15)
    assert result.pairs.equals(measure(device=device.kind).pairs)
    assert result.pairs["shuffled_triangles"][0] == counted.pairs["shuffled_triangles"][0]


def test_devices_and_the_order_of_rows_change_nothing(device):
    expected, found = measure(), measure(int, device.kind, (DST[::-1], SRC[::-1]))
    columns = ["triangles", "shuffled_triangles", "shuffled_edges", "embedded"]
    assert found.topics.select(columns).equals(expected.topics.select(columns))
    assert found.pairs.equals(expected.pairs)


def test_a_table_of_vertices_spares_a_count_and_changes_nothing(device):
    assert measure(device=device.kind, counted=True).summary() == measure().summary()


def test_the_twins_sample_the_same_wedges_of_the_same_graph(gpu, monkeypatch):
    monkeypatch.setattr(measuring, "MOST_WEDGES", 3000)
    assert measure(device="cuda", built_on="cpu").summary() == measure().summary()


def assert_no_shares(summary, reason):
    assert (summary["within_topic_share"], summary["shuffled_share"]) == (None, None)
    assert reason in summary["reason"]
    assert reason in CohesionResult().finding(summary)
    assert "%" not in CohesionResult().finding(summary)
    json.dumps(summary, allow_nan=False)


def test_an_author_has_the_topic_with_most_of_the_tokens_in_their_posts():
    posts = [
        ("1", [0, 0, 1]),
        ("1.0", [1, 1]),
        ("2", [1]),
        ("3", [1]),
        ("4", [0]),
        (None, [0]),
        ("5", []),
    ]
    offsets = np.cumsum([0, *(len(tokens) for _, tokens in posts)])
    assigned = np.array([topic for _, tokens in posts for topic in tokens], np.int16)
    model = SimpleNamespace(
        mixtures_without_links=Mixtures.of_counts(SparseCounts.tally(offsets, assigned, 2)),
        offsets=offsets,
        n_topics=2,
        documents=len(posts),
        lineage=SimpleNamespace(ids=(7, 8)),
        params=SimpleNamespace(seed=0),
    )
    ids = pa.table({"id": range(len(posts)), "vertex": [author for author, _ in posts]})
    compute, clique = ComputeParams(device="cpu"), np.array(list(combinations(range(1, 7), 2)))
    found = measure_cohesion(build_graph(Edges(*clique.T), compute), model, ids, compute)
    assert found.matched == 5
    assert found.topics.select(["documents", "triangles"]).to_pydict() == {
        "documents": [1, 3],
        "triangles": [0, 1],
    }


def test_each_of_a_papers_authors_has_a_share_in_all_its_tokens():
    papers = [
        (["1", "2"], [0, 0, 0]),
        (["2", "3", "4"], [1] * 4),
        ([], [0]),
        (None, [0]),
        (["1.0"], [1]),
    ]
    offsets = np.cumsum([0, *(len(tokens) for _, tokens in papers)])
    assigned = np.array([topic for _, tokens in papers for topic in tokens], np.int16)
    mixtures = Mixtures.of_counts(SparseCounts.tally(offsets, assigned, 2))
    model = SimpleNamespace(mixtures_without_links=mixtures, offsets=offsets, n_topics=2)
    ids = pa.table({"id": range(len(papers)), "together": [authors for authors, _ in papers]})
    names, main = main_topics(model, ids)
    assert dict(zip(names.to_pylist(), main.tolist(), strict=True)) == {
        "1": 0,
        "2": 1,
        "3": 1,
        "4": 1,
    }


def test_without_an_id_in_common_there_are_no_shares(device):
    with collecting() as doubts:
        summary = measure("doc-{}".format, device.kind).summary()
    assert (summary["matched"], summary["pairs"]) == (0, [])
    assert_no_shares(summary, "no vertex has the id of a document")
    assert "Only 0 of 120 vertex ids" in doubts[0]
    assert "'doc-1'" in doubts[0]


@pytest.mark.parametrize("positions", [{2: 0}, {2: 0, 3: 1}, dict.fromkeys(range(120), -1)])
def test_without_a_triangle_of_topics_there_are_no_shares(device, positions):
    summary = measure(str, device.kind, positions=positions).summary()
    assert_no_shares(summary, "at all three corners")


@pytest.mark.parametrize("edges", [0, 1, 5])
def test_a_graph_without_triangles(device, edges):
    summary = measure(str, device.kind, (np.full(edges, 2), 3 + np.arange(edges))).summary()
    assert_no_shares(summary, "no triangles" if edges else "no vertex")
    assert summary["pairs"] == []
    assert summary["topics"][0]["edges"] == edges


def test_a_gpu_that_is_too_small_or_listed_twice_changes_nothing(gpu):
    expected = measure()
    for found in (measure(device="cuda", memory_limit="8MiB"), measure(device=(0, 0))):
        assert found.summary() == expected.summary()
