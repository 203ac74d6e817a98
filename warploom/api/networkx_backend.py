"""Lets NetworkX hand its triangle functions to warploom, with `backend="warploom"`.

NetworkX loads this module as the backend, and calls each function with a `BackendGraph`.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

# Where `weight` stands among the arguments of the functions that take one.
_WEIGHT_POSITION = {"clustering": 2, "average_clustering": 2}

_Edge = tuple[Hashable, Hashable, int]  # its ends and its truss


class _Figures(NamedTuple):
    triangles: dict[Hashable, int]
    clustering: dict[Hashable, float]
    transitivity: float


@dataclass(frozen=True, eq=False)
class BackendGraph:
    """A NetworkX graph with its figures. NetworkX caches it, and so those, until an edit."""

    __networkx_backend__ = "warploom"

    source: Any

    def is_directed(self) -> bool:
        return bool(self.source.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.source.is_multigraph())

    def figures(self) -> _Figures:
        # A view changes with the graph behind it, and NetworkX does not clear its cache then.
        return _count(self.source) if hasattr(self.source, "_graph") else self._kept

    def trusses(self) -> list[_Edge]:
        return _peel(self.source) if hasattr(self.source, "_graph") else self._kept_trusses

    def column(self, name: str, nodes: Any) -> dict[Hashable, Any]:
        """A figure by node, for `nodes` as NetworkX reads that argument."""
        values = getattr(self.figures(), name)
        return {node: values[node] for node in self.source.nbunch_iter(nodes)}

    @cached_property
    def _kept(self) -> _Figures:
        return _count(self.source)

    @cached_property
    def _kept_trusses(self) -> list[_Edge]:
        return _peel(self.source)


def _count(graph: Any) -> _Figures:
    from warploom.params.compute import ComputeParams
    from warploom.pipeline.triangles import count_edges
    from warploom.readers.objects.edges import as_edges

    result = count_edges(lambda _: as_edges(graph, {}), ComputeParams(), per_vertex=True)
    triangles, clustering = (
        dict(zip(graph, result.table()[name].to_pylist(), strict=True))
        for name in ("triangles", "clustering")
    )
    return _Figures(triangles, clustering, result.transitivity)


def _peel(graph: Any) -> list[_Edge]:
    import numpy as np

    from warploom.params.compute import ComputeParams
    from warploom.pipeline.groups import count_per_edge
    from warploom.values.graph import Edges

    nodes = list(graph)  # any hashable is a node, so they go by their positions
    positions = {node: position for position, node in enumerate(nodes)}
    ends = np.fromiter((positions[node] for edge in graph.edges for node in edge), np.int32)
    table = count_per_edge(lambda _: Edges(ends[::2], ends[1::2]), ComputeParams()).table("edges")
    rows = zip(*(table[name].to_pylist() for name in ("source", "target", "truss")), strict=True)
    return [(nodes[source], nodes[target], truss) for source, target, truss in rows]


def can_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """True, or the reason for declining."""
    graph = args[0] if args else kwargs["G"]
    if graph.is_directed():
        return "warploom counts the triangles of undirected graphs only"
    if graph.is_multigraph():
        return "warploom does not count parallel edges"
    if name in _WEIGHT_POSITION:
        position = _WEIGHT_POSITION[name]
        if (args[position] if len(args) > position else kwargs.get("weight")) is not None:
            return "warploom does not weigh edges"
    return True


def should_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """Asked only when NetworkX may choose the backend by itself."""
    if name == "k_truss":
        return True
    graph, nodes = (args[0] if args else kwargs["G"]), kwargs.get("nodes", [*args, None, None][1])
    if nodes is not None and nodes in getattr(graph, "source", graph):
        return "one node is counted sooner than the graph is converted"
    return True


def convert_from_nx(graph: Any, *_: Any, **__: Any) -> BackendGraph:
    return BackendGraph(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    return result.source if isinstance(result, BackendGraph) else result


def triangles(G: BackendGraph, nodes: Any = None) -> Any:
    return _one_or_all(G, "triangles", nodes)


def clustering(G: BackendGraph, nodes: Any = None, weight: None = None) -> Any:
    return _one_or_all(G, "clustering", nodes)


def average_clustering(
    G: BackendGraph, nodes: Any = None, weight: None = None, count_zeros: bool = True
) -> float:
    values = [value for value in G.column("clustering", nodes).values() if value or count_zeros]
    return float(sum(values) / len(values))  # NetworkX raises ZeroDivisionError for none, too


def transitivity(G: BackendGraph) -> float:
    return G.figures().transitivity


def k_truss(G: BackendGraph, k: float) -> Any:
    import networkx as nx

    if nx.number_of_selfloops(G.source):  # as NetworkX itself does
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops. Drop them with G.remove_edges_from(nx.selfloop_edges(G))."
        )
    truss = G.source.copy()
    truss.remove_edges_from((u, v) for u, v, highest in G.trusses() if highest < k)
    truss.remove_nodes_from([node for node, degree in truss.degree if not degree])
    return truss


def _one_or_all(graph: BackendGraph, column: str, nodes: Any) -> Any:
    values = graph.column(column, nodes)
    return values[nodes] if nodes in graph.source else values


def info() -> dict[str, Any]:
    """What NetworkX's documentation says about this backend."""
    names = ("triangles", "clustering", "average_clustering", "transitivity", "k_truss")
    note = {"additional_docs": "Directed graphs, multigraphs and weights are declined."}
    return {
        "backend_name": "warploom",
        "project": "warploom",
        "package": "warploom",
        "short_summary": "Exact triangle statistics on GPUs and on all CPU cores.",
        "functions": dict.fromkeys(names, note),
    }
