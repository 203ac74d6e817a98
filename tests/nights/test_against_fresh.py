"""Nights of random additions, repeats, corrections and deletions end where a fresh run does."""

import csv
import json
import random
from datetime import date, timedelta
from itertools import combinations

import pytest

import warploom
from tests.nights import test_papers as papers
from tests.pipeline.steps import run_steps
from tests.topics.texts import SUBJECTS, about
from warploom.errors import InputError
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store

NIGHTS, WINDOW = 7, 4
TEXTS = about(*SUBJECTS, each=40, length=12)
TOPICS = {"topics": 3, "iterations": 4}
ANY_SIZE = {metric: {"max_drop": "100%"} for metric in ("topics.documents", "triangles.edges")}


class Collection:
    """What the rules say, row by row."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.documents, self.edges, self.ids = {}, {}, []

    def document_rows(self, day):
        draw, rows = self.random, []
        for name in draw.sample(self.ids, min(len(self.ids), 15)):
            kind = draw.choice(["repeat", "correct", "delete"])
            if kind == "repeat" and name in self.documents:
                rows.append(self.documents[name])
            elif kind == "delete":
                rows.append({"id": name, "gone": True})
            else:  # which brings a deleted one back
                rows.append({"id": name, "day": day, "text": draw.choice(TEXTS)})
        for _ in range(20):
            self.ids.append(f"d{len(self.ids)}")
            text = f"{draw.choice(TEXTS)} word{draw.choice('abcdefghijklmnop')}"
            rows.append({"id": self.ids[-1], "day": day, "text": text})
        draw.shuffle(rows)
        for row in rows:
            self.documents.pop(row["id"], None)
            self.documents |= {} if row.get("gone") else {row["id"]: row}
        return rows

    def edge_rows(self, day):
        rows = []
        for _ in range(60):
            ends = [f"d{n}" for n in self.random.sample(range(16), 2)]
            rows.append([*ends, day, gone := self.random.random() < 0.25])
            self.edges.pop(frozenset(ends), None)
            self.edges |= {} if gone else {frozenset(ends): day}
        return rows


def write(folder, name, documents, edges):
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in documents))
    with (folder / f"{name}.csv").open("w") as file:
        csv.writer(file).writerows([["source", "target", "day", "gone"], *edges])


def facts(name, store):
    version = warploom.load(name, store=store)
    return {
        "ids": sorted(version.table("documents")["id"].to_pylist()),
        "vocabulary": version.table("vocabulary").to_pylist(),
        "vertices": sorted(version.table("vertices").to_pylist(), key=lambda row: row["id"]),
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_nights_agree_with_a_fresh_run(tmp_path, seed):
    held, store, windowed = Collection(seed), tmp_path / "store", seed % 2 == 0
    marks = {"time_column": "day", "deleted_column": "gone"}
    for night in range(NIGHTS):
        day = date(2020, 2, 26) + timedelta(night)
        write(tmp_path, f"night{night}", held.document_rows(str(day)), held.edge_rows(str(day)))
        run = run_steps(
            store,
            text={"paths": tmp_path / "night*.jsonl", "duplicates": "last", **marks},
            edges={"paths": tmp_path / "night*.csv", **marks},
            topics=TOPICS,
            gates=ANY_SIZE,
            **({"window": f"{WINDOW}d", "as_of": day} if windowed else {}),
        )
        assert [source["reused"] for source in run.draft.sources] == ([True] * night + [False]) * 2
        if held.random.random() < 0.3:
            collect(Store.open(store), Retention(newest=1))

        first = str(day - timedelta(WINDOW - 1)) if windowed else ""
        documents = [row for row in held.documents.values() if row["day"] >= first]
        edges = {pair for pair, last in held.edges.items() if last >= first}
        triples = combinations(set().union(*edges), 3)
        triangles = sum(all(frozenset(p) in edges for p in combinations(t, 2)) for t in triples)
        assert run.draft.results["triangles"]["triangles"] == triangles
        assert facts("news", store)["ids"] == sorted(row["id"] for row in documents)

    write(tmp_path, "whole", documents, [[*sorted(pair), "", ""] for pair in edges])
    files = {
        "text": {"paths": tmp_path / "whole.jsonl"},
        "edges": {"paths": tmp_path / "whole.csv"},
    }
    run_steps(store, name="fresh", topics=TOPICS, **files)
    assert facts("news", store) == facts("fresh", store)


class Papers:
    """Exports whose rows hold a text and a list, and what the rules make of them."""

    NAMES = "abcdefghijkl"

    def __init__(self, seed, together):
        self.random, self.together, self.held = random.Random(seed), together, {}
        self.corrected = False  # a row that is not deleted since has come again with other content
        self._changed = set()

    def rows(self, kinds, as_lists):
        draw, rows = self.random, []
        for doi in draw.sample(self.NAMES, 7):
            text = draw.choice(TEXTS)
            refs = set(draw.sample(self.NAMES.replace(doi, ""), draw.choice([0, 2, 3, 4])))
            kind = draw.choice(kinds) if doi in self.held else "add"
            if kind in ("repeat", "list"):
                text = self.held[doi][0]
            if kind in ("repeat", "text"):
                refs = self.held[doi][1]
            listed = draw.sample(sorted(refs), len(refs))
            cell = listed if as_lists else draw.choice([";", "; "]).join(listed)
            rows.append({"doi": doi, "text": text, "refs": cell, "gone": kind == "delete"})
            if kind == "delete":
                del self.held[doi]
                self._changed.discard(doi)
                continue
            if self.held.get(doi, (text, refs)) != (text, refs):
                self._changed.add(doi)
            self.held[doi] = text, refs
        self.corrected = bool(self._changed)
        return rows

    def edges(self):
        lists = {doi: sorted(refs) for doi, (_, refs) in self.held.items()}
        if self.together:
            return {"".join(pair) for refs in lists.values() for pair in combinations(refs, 2)}
        return {"".join(sorted(doi + ref)) for doi, refs in lists.items() for ref in refs}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_nights_of_one_file_of_text_and_edges(tmp_path, seed):
    held, paths, store = Papers(seed, together=seed % 2), [], tmp_path / "store"
    how = papers.AUTHORS if held.together else papers.CITES
    marks, stops = papers.GONE if seed % 4 < 2 else {}, 0  # the text's deletions are enough
    for night in range(6):
        suffix = held.random.choice([".csv", ".json", ".parquet"])
        kinds = ["repeat", "delete"] + ["list", "text"] * (night > 2)
        rows = held.rows(kinds, as_lists=suffix != ".csv")
        paths.append(papers.write(tmp_path / f"{night}{suffix}", rows))
        text = {"paths": paths, "keep_columns": ["refs"] * (seed > 3), "duplicates": None}
        edges, options = {"paths": paths, **how, **marks}, how | papers.GONE
        if held.corrected:
            stops += 1
            with pytest.raises(InputError, match=r"comes again.*--duplicates"):
                papers.edges_after(store, text, edges)
            with pytest.raises(InputError, match=r"comes again.*--duplicates"):
                papers.direct(paths, **options)
            text["duplicates"] = options["duplicates"] = "last"
        assert papers.edges_after(store, text, edges) == held.edges()
        assert facts("news", store)["ids"] == sorted(held.held)
        ids, links = papers.direct(paths, **options)
        assert (sorted(ids), links) == (sorted(held.held), held.edges())
        assert papers.edges_alone(paths, **options) == held.edges()
    assert stops

    whole = [papers.paper(doi, sorted(refs)) | {"text": t} for doi, (t, refs) in held.held.items()]
    fresh = {"paths": papers.write(tmp_path / "whole.json", whole)}
    papers.edges_after(tmp_path / "fresh", fresh, fresh | how)
    assert facts("news", store) == facts("news", tmp_path / "fresh")
