"""The run as a user would write it with Polars, CountVectorizer, tomotopy and NetworKit.

`whole_run --peers` starts it. It reads, trains, counts at each vertex, and writes two tables. It
keeps no versions, scores no topics, and works out no cohesion, groups or report.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import networkit
import numpy as np
import polars as pl
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer

from warploom.progress import timed

seconds: dict[str, float] = {}


def find_topics(file: Path, topics: int, iterations: int) -> pl.DataFrame:
    with timed(seconds, "read text"):
        papers = pl.read_ndjson(file)
    with timed(seconds, "tokenise"):
        vectoriser = CountVectorizer(stop_words="english", min_df=2)
        counts = vectoriser.fit_transform(papers["text"])
    with timed(seconds, "add documents"):
        model, words = tomotopy.LDAModel(k=topics, seed=0), vectoriser.get_feature_names_out()
        filled = np.diff(counts.indptr) > 0
        for row in np.flatnonzero(filled):
            own = slice(*counts.indptr[row : row + 2])
            model.add_doc(words[np.repeat(counts.indices[own], counts.data[own])].tolist())
    with timed(seconds, "train"):
        model.train(iterations, workers=0)
    with timed(seconds, "documents"):
        main = np.full(len(papers), -1)
        main[filled] = [document.get_topics(top_n=1)[0][0] for document in model.docs]
    return papers.select("id", topic=main)


def count_triangles(file: Path) -> pl.DataFrame:
    with timed(seconds, "read edges"):
        links = pl.read_csv(file)
    with timed(seconds, "graph"):
        ids = pl.concat([links["source"], links["target"]]).unique()
        ends = links.select(pl.all().cast(pl.Enum(ids)).to_physical().cast(pl.UInt64))
        pairs = ends.select(low=pl.min_horizontal(pl.all()), high=pl.max_horizontal(pl.all()))
        pairs = pairs.filter(pl.col("low") != pl.col("high")).unique()
        graph = networkit.Graph(len(ids))
        graph.addEdges(tuple(column.to_numpy(writable=True) for column in pairs))
    with timed(seconds, "triangles"):
        local = networkit.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores()
        degree = np.array(networkit.centrality.DegreeCentrality(graph).run().scores())
        triangles = np.rint(local * degree * (degree - 1) / 2).astype(np.int64)
    return pl.DataFrame({"id": ids, "triangles": triangles, "clustering": local})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--topics", type=int)
    parser.add_argument("--iterations", type=int)
    args = parser.parse_args()
    documents = find_topics(args.folder / "papers.jsonl", args.topics, args.iterations)
    vertices = count_triangles(args.folder / "citations.csv")
    with timed(seconds, "write"), TemporaryDirectory() as out:
        documents.write_parquet(Path(out, "documents.parquet"))
        vertices.write_parquet(Path(out, "vertices.parquet"))
    found = {"documents": len(documents), "triangles": vertices["triangles"].sum() // 3}
    print(json.dumps({**found, "seconds": seconds}))
