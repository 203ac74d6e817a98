"""Each graph format gives its edges and its declared vertices, and notices when it is cut off."""

import json

import networkx as nx
import pytest
import scipy.io

from tests.readers.reading import graph_of, undirected
from warploom.errors import InputError

GRAPH = nx.relabel_nodes(nx.gnm_random_graph(14, 30, seed=1), lambda v: v + 1)
GRAPH.add_nodes_from([15, 16])
EDGES = list(GRAPH.edges)


def each(template):
    return "".join(template.format(*edge) + "\n" for edge in EDGES)


def lists(template, neighbor="{}", joint=" "):
    rows = (template.format(v, joint.join(map(neighbor.format, GRAPH[v]))) for v in GRAPH)
    return "".join(row + "\n" for row in rows)


def matrix(joint, label=""):
    cells = {v: joint.join(str(int(u in GRAPH[v])) for u in sorted(GRAPH)) for v in sorted(GRAPH)}
    return "".join(label.format(v) + row + "\n" for v, row in cells.items())


BANNER = "MatrixMarket matrix coordinate real general\n"
FILES = {
    "banner.txt": f"%%{BANNER}% about\n\n16 16 30\n" + each("{} {} 1.5e3"),
    "one_percent.mtx": f"%{BANNER}16 16 30\n" + each("{}\t{}"),
    "no_percent.mtx": BANNER.upper() + "16 16 30\n" + each("{} {} 1"),
    "commas.mtx": f"% {BANNER}16,16,30\n" + each("{},{},1"),
    "no_banner.mtx": "16 16 30\n" + each("{} {} 1"),
    "dense.mtx": "%%MatrixMarket matrix array real general\n16 16\n" + matrix("\n"),
    "plain.graph": "% about\n16 30\n" + lists("{1}"),
    "metis.txt": "16 30\n" + lists("{1}").rstrip(),
    "edge_weights.txt": "16 30 001\n" + lists("{1}", "{} 7"),
    "all_weights.metis": "16 30 111 2\n" + lists("4 5 6 {1}", "{} 7"),
    "colouring.txt": "c about\nc\np edge 16 30\nn 1 5\n" + each("e {} {}"),
    "roads.gr": "p sp 16 30\n" + each("a {} {} 99"),
    "pace.gr": "p tw 16 30\n" + each("{} {}"),
    "edges.net": '*Network x\n*Vertices 16\n*Arcs\n*Edges :1 "a"\n' + each("{} {} 1 c Red"),
    "lists.txt": "*vertices 16\n*edgeslist\n" + lists("{} {}"),
    "matrix.paj": "*Vertices 16\n*Matrix\n" + matrix(" ") + "*Partition p\n*Vertices 16\n1\n",
    "networkx.adjlist": "# GMT\n" + "\n".join(nx.generate_adjlist(GRAPH)),
    "adjacency.txt": lists("{} {}"),
    "colons.txt": lists("{}: {}", joint=", "),
    "gephi.csv": lists("{};{}", joint=";"),
    "labelled.csv": ";" + ";".join(map(str, sorted(GRAPH))) + "\n" + matrix(";", "{};"),
    "node_link.json": json.dumps(nx.node_link_data(GRAPH), indent=1),
    "cytoscape.json": json.dumps(nx.cytoscape_data(GRAPH)),
    "adjacency.json": json.dumps(nx.adjacency_data(GRAPH)),
    "graphml.txt": "\n".join(nx.generate_graphml(GRAPH)),
    "gexf.xml": "\n".join(nx.generate_gexf(GRAPH)),
    "gml.txt": "\n".join(nx.generate_gml(GRAPH)),
    "no_constraints.graph": "16 30 10 0\n" + lists("4 {1}"),
    "complex.mtx": "%%MatrixMarket matrix array complex general\n16 16\n0 "
    + matrix("\n").replace("\n", "\n0 ").removesuffix("0 "),
    "lists.json": json.dumps(nx.to_dict_of_lists(GRAPH)),
    "named_nodes.json": json.dumps(
        {"nodes": [{"name": v} for v in GRAPH], "links": [{"from": u, "to": v} for u, v in EDGES]}
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_format_gives_its_edges_and_its_isolated_vertices(name, write):
    read = graph_of(write(name, FILES[name]))
    assert (read.edges, read.vertices) == (undirected(EDGES), set(map(str, GRAPH)))


@pytest.mark.parametrize(
    "name",
    [
        "banner.txt",
        "dense.mtx",
        "plain.graph",
        "roads.gr",
        "matrix.paj",
        "node_link.json",
        "graphml.txt",
        "gexf.xml",
        "gml.txt",
    ],
)
def test_a_file_with_fewer_rows_than_it_declares_is_refused(name, write):
    with pytest.raises(InputError, match="cut off"):
        graph_of(write(name, "\n".join(FILES[name].split("\n")[:9]) + "\n"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"%%{BANNER}3 3 2\n1 2\n0 1\n", 4),
        ("p edge 3 2\ne 1 2\ne 1 4\n", 3),
        ("*Vertices 3\n*Edges\n1 2\n1 x\n", 4),
    ],
)
def test_a_vertex_beyond_the_declared_ones_is_a_bad_line(text, line, write):
    with pytest.raises(InputError, match=f"line {line}: expected a vertex number from 1 to 3"):
        graph_of(write("graph", text))
    assert graph_of(write("graph", text), bad_lines="skip").rows == [("1", "2")]


@pytest.mark.parametrize("name", ["a.mtx", "a.graph", "a.net", "a.gr"])
@pytest.mark.parametrize("top", ["", f"%%{BANNER}"])
def test_an_edge_list_under_another_formats_name_loses_no_edge(name, top, write):
    assert graph_of(write(name, top + each("{} {}"))).edges == undirected(EDGES)


def test_an_entry_that_equals_the_size_line_is_kept(write):
    assert len(graph_of(write("a.mtx", f"%%{BANNER}2 2 2\n1 2 1\n2 2 2\n")).rows) == 2


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("form", [nx.to_scipy_sparse_array, nx.to_numpy_array])
def test_what_scipy_writes(form, symmetry, tmp_path):
    scipy.io.mmwrite(tmp_path / "a.mtx", form(GRAPH, sorted(GRAPH)), symmetry=symmetry)
    assert graph_of(tmp_path / "a.mtx").edges == undirected(EDGES)


@pytest.mark.parametrize("top", ["% bip unweighted\n", f"%%{BANNER}2 3 4\n"])
def test_two_sides_with_the_same_numbers_are_kept_apart(top, write):
    read = graph_of(write("out.two", top + "1 1\n1 2\n2 3\n1 3\n"))
    assert read.rows == [("1", "-1"), ("1", "-2"), ("2", "-3"), ("1", "-3")]


def test_pajek_labels_are_the_ids_unless_they_repeat(write):
    text = '*Vertices 3\n2 "Bo, Jr." 0.1 0.2\n1 Al\n3 "{}"\n*Edges\n1 2\n'
    read = graph_of(write("a.net", text.format("Cy D")))
    assert (read.rows, read.vertices) == ([("Al", "Bo, Jr.")], {"Al", "Bo, Jr.", "Cy D"})
    assert graph_of(write("a.net", text.format("Al"))).vertices == {"1", "2", "3"}


@pytest.mark.parametrize("graph", [nx.cycle_graph(9), nx.petersen_graph(), nx.complete_graph(6)])
def test_lists_of_equal_length_are_not_taken_for_weighted_edges(graph, write):
    graph = nx.relabel_nodes(graph, lambda v: v + 1)
    rows = {v: " ".join(map(str, graph[v])) for v in sorted(graph)}
    metis = f"{len(graph)} {graph.size()}\n" + "\n".join(rows.values())
    adjacency = "\n".join(f"{v} {row}" for v, row in rows.items())
    for text in (metis, adjacency):
        assert graph_of(write("graph.txt", text)).edges == undirected(graph.edges)


@pytest.mark.parametrize("writer", [nx.write_pajek, nx.write_edgelist, nx.write_adjlist])
def test_what_networkx_writes_under_a_plain_name(writer, tmp_path):
    graph = nx.les_miserables_graph()
    writer(graph, tmp_path / "graph.txt")
    assert graph_of(tmp_path / "graph.txt").edges == undirected(graph.edges)


def test_another_format_is_refused_and_not_misread(tmp_path):
    nx.write_multiline_adjlist(GRAPH, tmp_path / "graph.txt")
    with pytest.raises(InputError):
        graph_of(tmp_path / "graph.txt")


def test_graphviz_is_refused_and_a_vertex_called_graph_is_not(write):
    with pytest.raises(InputError, match="DOT"):
        graph_of(write("a.txt", "digraph G {\n a -> b;\n}\n"))
    with pytest.raises(InputError, match="TGF"):
        graph_of(write("a.tgf", "1 Ann\n2 Bo\n#\n1 2\n"))
    assert graph_of(write("a.txt", "graph tree {}\ntree leaf {}\n")).rows[0] == ("graph", "tree")


def test_a_weighted_entry_is_not_taken_for_a_missing_size_line(write):
    assert graph_of(write("a.mtx", f"%%{BANNER}" + each("{} {} 1"))).edges == undirected(EDGES)


@pytest.mark.parametrize(
    "line",
    [
        lambda v, others: f"{v}\t{','.join(others)}",
        lambda v, others: f"{v}\t{' '.join(others)}",
        lambda v, others: f"{v}: {others}",
    ],
)
def test_lists_of_named_neighbours(line, write):
    graph = nx.les_miserables_graph()
    text = "".join(line(v, list(graph[v])) + "\n" for v in graph)
    assert graph_of(write("graph.txt", text)).edges == undirected(graph.edges)


@pytest.mark.parametrize("size", [30, 2500])
def test_nearest_neighbours_are_not_taken_for_edges_with_weights(size, write):
    rows = [[v, *((v * 7 + step) % size for step in (1, 3, 5))] for v in range(size)]
    rows = [[v, *(u + (u == v) for u in others)] for v, *others in rows]
    path = write("graph.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
    options = {"format": "adjacency-list"} if size > 30 else {}
    assert len(graph_of(path, **options).rows) == 3 * size
    if options:
        with pytest.raises(InputError, match="--edge-format adjacency-list"):
            graph_of(path)
