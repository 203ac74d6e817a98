"""Reads files through the readers, and gives what came out as plain Python values."""

from collections import Counter
from typing import NamedTuple

from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers.edges import read_edges
from warploom.readers.text import read_documents


class ReadGraph(NamedTuple):
    rows: list  # (source, target), both as text
    vertices: set
    reports: list

    @property
    def edges(self):
        return undirected(self.rows)

    @property
    def report(self):
        (report,) = self.reports
        return report


class ReadText(NamedTuple):
    records: list
    vocabulary: list | None
    reports: list

    def column(self, name):
        return [record[name] for record in self.records]

    @property
    def counts(self):
        return [Counter(tokens) for tokens in self.column("tokens")]

    @property
    def report(self):
        (report,) = self.reports
        return report


def undirected(rows):
    return {frozenset(map(str, row)) for row in rows if str(row[0]) != str(row[1])}


def plain_graph(edges, reports=()):
    names = None if edges.names is None else edges.names.to_pylist()
    src, dst = (
        [str(names[v] if names else v) for v in side.tolist()] for side in (edges.src, edges.dst)
    )
    vertices = set(map(str, names)) if names else {*src, *dst}
    return ReadGraph(list(zip(src, dst, strict=True)), vertices, list(reports))


def plain_text(documents, reports=()):
    """Each document's record with its content, which a counted corpus has under `tokens`."""
    batches = list(documents.batches())
    (name,) = {batch.column_names[0] for batch in batches}
    content = [each for batch in batches for each in batch.column(0).to_pylist()]
    words = None
    if name == "words":
        lists = (batch.column(0).values.dictionary.to_pylist() for batch in batches)
        name, words = "tokens", list(dict.fromkeys(word for each in lists for word in each))
    records = zip(documents.records().to_pylist(), content, strict=True)
    rows = [{"id": record["id"], name: each, **record} for record, each in records]
    return ReadText(rows, words, list(reports))


def graph_of(*paths, **options):
    return plain_graph(*read_edges(EdgeInput(paths=paths, **options)))


def text_of(*paths, **options):
    return plain_text(*read_documents(TextInput(paths=paths, **options)))
