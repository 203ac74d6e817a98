"""A run's links and vectors. Embeddings are stored with each file of a source's content."""

from functools import partial

import numpy as np
import pyarrow as pa

from warploom.pipeline import parts
from warploom.pipeline.documents import live_rows
from warploom.pipeline.hints import doubt_unless_linked, links_of
from warploom.pipeline.run import Run
from warploom.text import embedding, shards
from warploom.values.arrays import HostArray
from warploom.values.hints import Hints
from warploom.values.refs import Ref


def hint_refs(run: Run) -> dict[str, list[Ref]]:
    """What the hints are made from, by kind. Only content that is new is embedded."""
    options, refs = run.params.topics, {}
    if options.use_links:
        refs["links"] = [run.refs["graph"], run.refs["ids"]]
    if options.vectors_column:
        refs["vectors"] = [run.refs["vectors"]]
    if options.embed:
        embed = partial(_embedded, run, embedding.Embedder(options.embed, run.device))
        with run.step("embed"):
            refs["embedded"] = [
                run.substep(*embedding.step_of(each, options.embed), partial(embed, each))
                for each in parts.content_files(run, run.refs["ingest_text"])
            ]
    return refs


def load_hints(run: Run, refs: dict[str, list[Ref]]) -> Hints:
    links = vectors = None
    if "links" in refs:
        graph, ids = map(run.load, refs["links"])
        links = links_of(graph, ids, len(ids), run.params.compute.memory_limit)
        doubt_unless_linked(links)
    if "vectors" in refs:
        vectors = run.store.take(refs["vectors"][0])
    if "embedded" in refs:
        vectors, live = np.concatenate(list(map(run.store.take, refs["embedded"]))), live_rows(run)
        vectors = vectors if live is None else vectors[live]
    return Hints(links, vectors)


def _embedded(run: Run, embedder: embedding.Embedder, content: Ref) -> HostArray:
    return embedder(pa.Table.from_batches(shards.read(run.load(content))).column(0))
