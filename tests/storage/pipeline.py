"""Versions made by the real algorithms on planted inputs, without the wait for Prefect."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from tests.topics.texts import about
from warploom.analyses.cohesion.measuring import measure_cohesion
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.results import RESULTS
from warploom.pipeline.topics import train_topics
from warploom.pipeline.triangles import build_graph, count_graph
from warploom.pipeline.versions import Stored
from warploom.report.examples import examples_table
from warploom.storage.manifest import Manifest
from warploom.storage.store import fingerprint
from warploom.text.corpus import build_corpus
from warploom.values.graph import Edges
from warploom.values.inputs import Documents

CPU = ComputeParams(device="cpu")
TOKENS = TokenParams(max_share=1)


def planted(*subjects):
    """30 documents on each subject, of which the first five link to each other: 10 triangles."""
    ids = [f"{subject}{n}" for n in range(30) for subject in subjects]
    edges = [(f"{s}{a}", f"{s}{b}") for s in subjects for a, b in combinations(range(5), 2)]
    sources = [source(f"{subject}.txt") for subject in subjects]
    texts = dict(zip(ids, about(*subjects), strict=True))
    return {"texts": texts, "edges": edges, "topics": len(subjects), "sources": sources}


def source(name, **skipped):
    account = {"format": "lines", "rows": 30, "skipped": skipped, "columns": {}}
    return {"kind": "text", "source": name, "digest": fingerprint(name), **account}


def commit(store, name="news", *, texts=None, edges=None, topics=2, **fields):
    """Train and count, going on from the current version, and commit."""
    current, values, documents, records = store.current(name), {}, None, None
    if texts:
        records, table = pa.table({"id": list(texts)}), pa.table({"text": list(texts.values())})
        documents = Documents(lambda: iter(table.to_batches(50)))
        params = LdaParams(topics=topics, iterations=60, alpha=0.1)
        previous = current and Stored(store, current).model()
        corpus = build_corpus(documents, TOKENS)
        values["topics"] = train_topics(corpus, params, TOKENS, CPU, previous=previous)
    if edges:
        names, ends = np.unique(edges, return_inverse=True)
        graph = build_graph(Edges(*ends.reshape(-1, 2).T.copy(), pa.array(names)), CPU)
        values["triangles"] = count_graph(graph, CPU, per_vertex=True)
    if texts and edges:
        values["cohesion"] = measure_cohesion(graph, values["topics"], records, CPU)
    held = [(result, values[result.name]) for result in RESULTS if result.name in values]
    tables = {n: table for r, value in held for n, table in r.tables(value, records).items()}
    stored = dict(values)
    if texts:
        linked = [vertex for result, value in held for vertex in result.mentions(value)]
        tables["examples"] = examples_table(values["topics"], records, table["text"].take, linked)
        stored["records"] = records
    draft = Manifest(
        name,
        results={kind: value.summary() for kind, value in values.items()},
        values={kind: store.put(value) for kind, value in stored.items()},
        tables={name: store.put_table(table) for name, table in tables.items()},
        parameters={"topics": {"topics": topics}},
        parent=current and current.version,
        **fields,
    )
    return store.commit(draft)


def topic_about(summary, word):
    (topic,) = [topic for topic in summary["topics"]["topics"] if word in topic["words"][:8]]
    return topic
