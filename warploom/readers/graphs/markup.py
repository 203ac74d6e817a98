"""GraphML, GEXF and GML. Only vertices and edges are taken, so odd attributes do no harm."""

import html
import re
from collections.abc import Iterator
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from warploom.params.inputs import EdgeInput
from warploom.readers import limits
from warploom.readers.graphs.ends import Ends, checked_ends
from warploom.readers.ledger import Ledger
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.table import Rows

Link = tuple[str | None, str | None, int]  # two ends, and their place
_TOKEN = re.compile(r'"[^"]*"?|[][]|#.*|[^\s"\][]+')


def read_xml(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, parser = reading.ledger, expat.ParserCreate("utf-8")
    labels: dict[str, str] = {}
    links: list[Link] = []
    node, named = "", False
    declared = found = open_graphs = graphs = 0

    def add_to_label(text: str) -> None:
        labels[node] += text

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal node, named, declared, found, open_graphs, graphs
        if (tag := tag.rpartition(":")[2]) == "node":
            labels[node := attributes.get("id", "")] = ""
        elif tag in ("edge", "hyperedge"):  # which has no two ends, and is a bad row
            line = parser.CurrentLineNumber
            links.append((attributes.get("source"), attributes.get("target"), line))
            found += 1
        elif tag == "edges" and (count := attributes.get("count", "")).isdecimal():
            declared += int(count[:19])
        elif tag == "graph":  # one inside a node is a group of its vertices
            graphs, open_graphs = graphs + (not open_graphs), open_graphs + 1
            if graphs > 1:
                hint = "Save each graph in a file of its own."
                raise ledger.error("a second graph starts", hint, parser.CurrentLineNumber)
        named |= tag == "key" and attributes.get("id") == "v_name"  # igraph numbers the ids
        is_name = attributes.get("key") == "v_name" and node in labels
        parser.CharacterDataHandler = add_to_label if is_name else None

    def closed(tag: str) -> None:
        nonlocal open_graphs
        open_graphs -= tag.rpartition(":")[2] == "graph"

    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    try:
        for block in reading.unaccounted(limits.JSON_BYTES):
            parser.Parse(block.data.lstrip() if block.first == 1 else block.data)
            if not named:
                yield from _batches(links, labels, ledger)
                links, labels = [], {}
        parser.Parse(b"", not ledger.cut)
    except expat.ExpatError as error:
        problem = f"the XML is cut off or invalid ({expat.ErrorString(error.code)})"
        raise ledger.error(problem, "Export it again.", error.lineno) from None
    if found < declared and not ledger.cut:
        problem = f"it declares {declared:,} edges, and has {found:,}"
        raise ledger.error(problem, "Export it again, or mend the count.")
    yield from _batches(links, labels, ledger)


def read_gml(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, key = reading.ledger, None
    text = "".join(block.data.decode() for block in reading.unaccounted(limits.JSON_BYTES))
    stack: list[tuple[str, dict[str, str]]] = [("", {})]
    labels: dict[str, str] = {}
    links: list[Link] = []
    for token in (found[0] for found in _TOKEN.finditer(text) if found[0][0] != "#"):
        if token == "[" and key and len(stack) < limits.JSON_DEPTH:
            stack.append((key, {}))
        elif token == "]" and not key and len(stack) > 1:
            kind, values = stack.pop()
            if len(stack) == 2 and kind == "edge":
                links.append((values.get("source"), values.get("target"), len(links) + 1))
            elif len(stack) == 2 and kind == "node" and "id" in values:
                labels[values["id"]] = values.get("label") or values.get("name", "")
        elif token in "[]":
            raise ledger.error(f"the GML has a stray {token!r}", "Export it again.")
        elif key:
            stack[-1][1][key] = html.unescape(token.strip('"')).strip()
        key = None if key or token in "[]" else token
    if (len(stack) > 1 or key) and not ledger.cut:
        raise ledger.error("the GML is cut off", "Download or write it again.")
    ledger.unit = "edge"
    declared = [(u if u in labels else None, v if v in labels else None, at) for u, v, at in links]
    return _batches(declared, labels, ledger)


def _batches(links: list[Link], labels: dict[str, str], ledger: Ledger) -> Iterator[Ends]:
    """Labels are the ids where each vertex has its own."""
    own = len({label.strip() for label in labels.values()} - {""}) == len(labels)
    names: dict[str | None, str] = {node: labels[node] if own else node for node in labels}
    sources, targets, places = zip(*links, strict=True) if links else ((), (), ())
    ends = [
        pa.array([names.get(end, end) for end in side], pa.string()) for side in (sources, targets)
    ]
    yield checked_ends(Rows(ends, np.array(places)), ledger)
    yield Ends.vertices(pa.array([n.strip() for n in names.values() if n.strip()], pa.string()))
