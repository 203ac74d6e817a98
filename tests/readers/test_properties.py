"""Random graphs and corpora, written in random dialects, are read back as they were."""

import csv
import io
import json
import random
from collections import Counter

import pytest

from tests.readers.reading import graph_of, text_of
from tests.readers.test_sources import CODECS

SEEDS = [range(12), pytest.param(range(12, 1200), marks=pytest.mark.slow)]
WORDS = "wheat comet violin forêt über oven tide naïve ladder pulse".split()  # noqa: SIM905
ID_STYLES = [
    str,
    lambda v: str(v * 10**15 - 2**62),
    lambda v: str(v + 2**70),
    lambda v: "0" * (v % 3) + str(v // 3),
    lambda v: f"n{v}" if v % 5 == 0 else str(v),
    lambda v: f"{WORDS[v % 10]}_{WORDS[v // 10 % 10]}",
    lambda v: f'{WORDS[v % 10]}, "{v}"; #{v}',
]


def saved(rng, text, write, name):
    """The text with random line ends, encoding and compression."""
    text = text.replace("\n", rng.choice(["\n", "\n", "\r\n", "\r"]))
    data = (text.rstrip("\r\n") if rng.random() < 0.3 else text).encode(
        rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    )
    return write(name, rng.choice([bytes] * 4 + list(CODECS.values()))(data))


def delimited(rng, header, rows, separators):
    """A table with its header perhaps, and blank lines and comments here and there."""
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=rng.choice(separators), quoting=quoting, lineterminator="\n")
    if header:
        out.write(rng.choice(["", "", "# exported today\n", "A title\n\n"]))
        writer.writerow(map(rng.choice([str.lower, str.upper, str.title]), header))
    gaps = rng.choice([[""], [""] * 20 + ["\n", "  \n", "# a remark\n"]])
    for row in rows:
        writer.writerow(row)
        out.write(rng.choice(gaps))
    return out.getvalue()


def random_edge_table(rng):
    ids = list(map(rng.choice(ID_STYLES), range(rng.randint(4, 60))))
    edges = [tuple(rng.choices(ids, k=2)) for _ in range(rng.randint(4, 10) * len(ids))]
    columns = dict(
        zip(
            rng.choice([("source", "target"), ("from", "to"), ("node1", "node2")]),
            zip(*edges, strict=True),
            strict=True,
        )
    )
    if rng.random() < 0.5:
        columns["weight"] = [round(rng.random(), 3) for _ in edges]
    names = list(columns)
    if headed := rng.random() < 0.6:
        columns[""] = range(len(edges))
        names = [""] * (rng.random() < 0.3) + rng.sample(names, len(names))
    rows = zip(*(columns[name] for name in names), strict=True)
    return edges, delimited(rng, names * headed, rows, ",;\t| " if all(names) else ",;\t|")


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_graph_in_any_dialect(seeds, write, as_if_large):
    for seed in seeds:
        rng = random.Random(seed)
        edges, text = random_edge_table(rng)
        read = graph_of(saved(rng, text, write, rng.choice(["a.csv", "a.txt", "a"])))
        assert read.rows == edges, seed
        assert read.report.rows + sum(read.report.skipped.values()) >= text.rstrip().count("\n") + 1


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_graph_in_any_numbered_format(seeds, write, as_if_large):
    for seed in seeds:
        rng = random.Random(seed)
        n = rng.randint(6, 80)
        edges = {frozenset(rng.sample(range(1, n + 1), 2)) for _ in range(rng.randint(n, 5 * n))}
        gap = rng.choice([" ", "\t", "   "])
        pairs = [gap.join(map(str, edge)) + "\n" for edge in edges]
        lists = [[str(u) for e in edges if v in e for u in e - {v}] for v in range(1, n + 1)]
        text = rng.choice(
            [
                [
                    f"%%MatrixMarket matrix coordinate pattern general\n{n} {n} {len(pairs)}\n",
                    *pairs,
                ],
                [f"c x\np edge {n} {len(pairs)}\n", *(f"e{gap}{pair}" for pair in pairs)],
                [f"*Vertices {n}\n*Edges\n", *pairs],
                [f"{n} {len(pairs)}\n", *(gap.join(row) + "\n" for row in lists)],
                [gap.join([str(v), *row]) + "\n" for v, row in enumerate(lists, 1)],
            ]
        )
        read = graph_of(saved(rng, "".join(text), write, "graph.txt"))
        assert read.edges == {frozenset(map(str, edge)) for edge in edges}, seed
        assert len(read.vertices) == n, seed


def random_text(rng, oddities):
    pieces = rng.choices(WORDS * 3 + oddities, k=rng.choice([3, 12, 40, 400]))
    return " ".join([rng.choice([*WORDS, '"so', "#tag"]), *pieces, "end."])


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_corpus_in_any_dialect(seeds, write, as_if_large):
    for seed in seeds:
        rng = random.Random(seed)
        form = rng.choice(["a.txt", "a.csv", "a.csv", "a.jsonl"])
        oddities = [",", ";", "|", '"', '""', "\\", "'"] + (
            [] if form == "a.txt" else rng.choice([["\n", "\n\n#"], ["\t"]])
        )
        texts = [random_text(rng, oddities) for _ in range(rng.randint(5, 40))]
        if form != "a.txt":
            texts[rng.randrange(len(texts))] = None
        ids = list(map(rng.choice(ID_STYLES[:-1]), range(len(texts))))
        columns = {
            "id": ids,
            rng.choice(["text", "body", "review"]): texts,
            "year": [2024] * len(ids),
        }
        names = rng.sample(list(columns), 3)
        rows = list(zip(*(columns[name] for name in names), strict=True))
        if form == "a.txt":
            text = "".join(line + rng.choice(["\n", "\n\n"]) for line in texts)
        elif form == "a.csv":
            text = delimited(rng, names, rows, ",;\t|")
        else:
            plain = rng.random() < 0.5
            records = (dict(zip(names, row, strict=True)) for row in rows)
            text = "".join(json.dumps(record, ensure_ascii=plain) + "\n" for record in records)
        read = text_of(saved(rng, text, write, form))
        assert read.column("text") == texts, seed
        assert form == "a.txt" or list(map(str, read.column("id"))) == ids, seed


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_counted_corpus_in_any_format(seeds, write, as_if_large):
    for seed in seeds[::3]:
        rng = random.Random(seed)
        counts = [Counter(rng.choices(range(10), k=rng.randint(d == 0, 20))) for d in range(30)]
        entries = [f"{d} {w + 1} {n}\n" for d, row in enumerate(counts, 1) for w, n in row.items()]
        rng.shuffle(entries)
        text = rng.choice(
            [
                [f"30\n10\n{len(entries)}\n", *entries],
                [
                    f"%%MatrixMarket matrix coordinate real general\n30 10 {len(entries)}\n",
                    *entries,
                ],
                [
                    " ".join([str(len(c)), *(f"{w}:{n}" for w, n in c.items())]) + "\n"
                    for c in counts
                ],
            ]
        )
        saved(rng, "\n".join(WORDS), write, "corpus.vocab")
        read = text_of(saved(rng, "".join(text), write, "corpus"))
        assert read.counts == [{WORDS[w]: n for w, n in row.items()} for row in counts], seed
