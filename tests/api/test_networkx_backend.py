"""NetworkX's functions with `backend="warploom"`."""

import os
import re
import subprocess
import sys

import networkx as nx
import pytest

pytestmark = pytest.mark.skipif(
    "warploom" not in nx.utils.backends.backends, reason="warploom is on the path, not installed"
)


@pytest.fixture
def graph():
    graph = nx.relabel_nodes(nx.karate_club_graph(), {0: "zero", 1: (0, 1), 2: "3"})
    graph.add_edges_from([(5, 5), ("loop", "loop")])
    graph.add_node(frozenset())
    return graph


@pytest.mark.parametrize("nodes", [None, "zero", (0, 1), [3, "3", "absent"], []])
@pytest.mark.parametrize("function", [nx.triangles, nx.clustering])
@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
def test_the_answers_are_networkx_own(graph, function, nodes):
    assert function(graph, nodes, backend="warploom") == function(graph, nodes)


@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
def test_averages_follow_an_edit(graph):
    for _ in range(2):
        assert nx.transitivity(graph, backend="warploom") == nx.transitivity(graph)
        for options in ({}, {"count_zeros": False}, {"nodes": [3, 4]}):
            found = nx.average_clustering(graph, **options, backend="warploom")
            assert found == nx.average_clustering(graph, **options)
        graph.add_edge("loop", 5)
        graph.remove_edges_from(list(graph.edges("zero")))


@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
def test_a_view_follows_an_edit_of_the_graph_behind_it(graph):
    view = graph.subgraph(["zero", (0, 1), "3", 3])
    assert nx.triangles(view, 3, backend="warploom") == 3
    graph.remove_edge("zero", 3)
    assert nx.triangles(view, 3, backend="warploom") == 1


def test_what_it_cannot_do_is_declined(graph):
    for call in (
        lambda: nx.clustering(graph, weight="weight", backend="warploom"),
        lambda: nx.average_clustering(graph, None, "weight", backend="warploom"),
        lambda: nx.transitivity(graph.to_directed(), backend="warploom"),
        lambda: nx.triangles(nx.MultiGraph(graph), backend="warploom"),
    ):
        with pytest.raises(NotImplementedError):
            call()


@pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
def test_a_truss_is_networkx_own_with_its_attributes(graph):
    with pytest.raises(nx.NetworkXNotImplemented, match="self loops"):
        nx.k_truss(graph, 3, backend="warploom")
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    for k in (-1, 2, 3, 3.5, 4, 5, 6):
        ours, theirs = nx.k_truss(graph, k, backend="warploom"), nx.k_truss(graph, k)
        assert nx.utils.graphs_equal(ours, theirs)
        assert list(ours.edges) == list(theirs.edges)
    assert not nx.k_truss(nx.Graph(), 3, backend="warploom")


def networkx_tests(folder, file, *options, **environment):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "--pyargs", f"networkx.algorithms.tests.{file}", *options],
        env={
            **os.environ,
            "NETWORKX_TEST_BACKEND": "warploom",
            "PYTEST_ADDOPTS": "",
            **environment,
        },
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.slow
def test_networkx_own_tests_pass_through_it(tmp_path):
    chosen = "TestTriangles or TestClustering or TestTransitivity or TestAverageClustering"
    said = networkx_tests(tmp_path, "test_cluster", "-k", chosen)
    # There is no fallback, so what passed ran on the backend. The two with weights are declined.
    assert re.search(r"\d+ passed, \d+ deselected, 2 xfailed", said)


@pytest.mark.slow
def test_networkx_own_truss_tests_pass_through_it(tmp_path):
    # Their graphs are made by functions that only NetworkX has, so the log must say who ran.
    options = ("-k", "k_truss", "-rP", "--log-level=DEBUG")
    said = networkx_tests(tmp_path, "test_core", *options, NETWORKX_FALLBACK_TO_NX="True")
    assert re.search(r"4 passed, \d+ deselected in", said)
    assert "Using backend 'warploom' for call to 'k_truss'" in said
