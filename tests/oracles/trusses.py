"""Trusses and groups by their definitions, in plain Python."""

from collections import defaultdict


def simple(pairs):
    return {(min(a, b), max(a, b)) for a, b in pairs if a != b}


def around(edges):
    neighbors = defaultdict(set)
    for a, b in edges:
        neighbors[a].add(b)
        neighbors[b].add(a)
    return neighbors


def supports(edges):
    neighbors = around(edges)
    return {(a, b): len(neighbors[a] & neighbors[b]) for a, b in edges}


def trusses(edges):
    """The highest k for which each edge is in the k-truss."""
    found, left, k = {}, set(edges), 2
    while left:
        weak = {edge for edge, triangles in supports(left).items() if triangles <= k - 2}
        found |= dict.fromkeys(weak, k)
        left -= weak
        k += not weak
    return found


def groups(truss_of, k):
    """Each group's edges: by most vertices, then most edges, then the first edge."""
    left = {edge for edge, truss in truss_of.items() if truss >= k}
    neighbors, found = around(left), []
    while left:
        group = [left.pop()]
        for a, b in group:
            sides = simple((end, c) for c in neighbors[a] & neighbors[b] for end in (a, b)) & left
            left -= sides
            group += sides
        found.append(sorted(group))
    return sorted(found, key=lambda group: (-len(around(group)), -len(group), group[0]))
