"""Seeded works and graphs, written as other tools export them, are read back as they were."""

import json
import random
import textwrap
from itertools import combinations

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of, undirected
from tests.readers.test_properties import WORDS, saved
from warploom.errors import InputError

SEEDS = [range(8), pytest.param(range(8, 120), marks=pytest.mark.slow)]


def random_works(rng):
    def words(count):
        return " ".join(rng.choices([*WORDS, "50%", "a-b", "x:", "(so)"], k=count))

    people = [f"{word.title()}, {letter}." for word in WORDS for letter in "AB"]
    return [
        {
            "id": 100 + n,
            "title": f"On {words(4)}",
            "abstract": words(rng.choice([0, 9, 90])),
            "authors": rng.sample(people, rng.randint(2, 4)),
            "year": rng.randint(1990, 2020),
        }
        for n in range(rng.randint(1, 25))
    ]


def tagged(work, line, indent, tags):
    """A line for each value, where a long one goes on below."""
    rows = []
    for key, tag in tags.items():
        for value in work[key] if key == "authors" else filter(None, [str(work[key])]):
            wrapped = textwrap.wrap(value, 60, break_on_hyphens=False)
            rows += [line.format(tag, wrapped[0]), *(indent + rest for rest in wrapped[1:])]
    return "\n".join(rows) + "\n"


def ris(works, rng):
    tags = {
        "id": "DO",
        "authors": "AU",
        "title": rng.choice(["TI", "T1"]),
        "abstract": rng.choice(["AB", "N2"]),
        "year": "PY",
    }
    top = rng.choice(["", "Provider: A library\nContent: text/plain\n\n"])
    return top + "".join(f"TY  - JOUR\n{tagged(w, '{}  - {}', '', tags)}ER  - \n\n" for w in works)


def medline(works, rng):
    tags = {"id": "PMID", "year": "DP", "title": "TI", "abstract": "AB", "authors": "AU"}
    return "\n".join(tagged(work, "{:<4}- {}", " " * 6, tags) for work in works)


def web_of_science(works, rng):
    tags = {"title": "TI", "abstract": "AB", "year": "PY", "id": "UT"}
    authors = ("\n   ".join(work["authors"]) for work in works)
    records = (f"PT J\nAU {next(authors)}\n{tagged(w, '{} {}', '   ', tags)}ER\n\n" for w in works)
    return "FN Clarivate Analytics Web of Science\nVR 1.0\n" + "".join(records) + "EF\n"


def tab_delimited(works, rng):
    rows = (
        "J\t{}\t{title}\tOATS\t{abstract}\t{year}\t{id}\t\n".format("; ".join(w["authors"]), **w)
        for w in works
    )
    return "PT\tAU\tTI\tID\tAB\tPY\tUT\n" + "".join(rows)


def bibtex(works, rng):
    def entry(work):
        fields = work | {"author": " and ".join(work["authors"])}
        field = rng.choice(["  {} = {{{}}},\n", '{}="{}",\n'])
        text = "".join(field.format(k, fields[k]) for k in ("author", "title", "abstract", "year"))
        return f"@{rng.choice(['article', 'Book'])}{{{work['id']},\n{text}}}\n\n"

    text = rng.choice(["", "% Encoding: UTF-8\n\n", "Scopus\nEXPORT DATE: 1 May\n\n"]) + "".join(
        map(entry, works)
    )
    return text.replace("ü", rng.choice(["ü", r"{\"u}"]))


def openalex(works, rng):
    def record(work):
        index = {}
        for at, word in enumerate(work["abstract"].split()):
            index.setdefault(word, []).append(at)
        authors = [{"name": name} for name in work["authors"]]
        return {k: work[k] for k in ("id", "title", "year")} | {
            "authors": authors,
            "abstract_inverted_index": index or None,
        }

    records = list(map(record, works))
    pages = [{"meta": {"page": n}, "results": records[n : n + 4]} for n in range(0, len(works), 4)]
    values = rng.choice([records, pages, [pages], [records], [{"meta": {}, "results": records}]])
    return "".join(json.dumps(value) + "\n" for value in values)


WRITERS = [ris, medline, web_of_science, tab_delimited, bibtex, openalex]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("writer", WRITERS)
def test_works_give_their_documents_and_their_coauthors(writer, seeds, write, as_if_large):
    for seed in seeds:
        rng = random.Random(seed)
        works = random_works(rng)
        path = saved(rng, writer(works, rng), write, "export.txt")
        expected = [
            {"id": w["id"], "text": f"{w['title']}\n{w['abstract']}".strip(), "year": w["year"]}
            | {"title": w["title"]}
            for w in works
        ]
        found = text_of(path, keep_columns="year").records
        assert [list(r.values()) for r in found] == [list(r.values()) for r in expected], seed
        read = graph_of(path, together_column="authors", split=";")
        assert read.rows == [pair for w in works for pair in combinations(w["authors"], 2)], seed


@pytest.mark.parametrize("writer", [ris, web_of_science, bibtex])
def test_a_cut_off_record_is_a_bad_one(writer, write):
    rng = random.Random(0)
    works = random_works(rng)
    path = write("export.txt", (text := writer(works, rng))[: text.rindex("On ")])
    with pytest.raises(InputError, match=r"line \d+: expected a .*--bad-lines skip"):
        text_of(path)
    assert len(text_of(path, bad_lines="skip").records) == len(works) - 1


@pytest.mark.parametrize("writer", [ris, medline, web_of_science, tab_delimited])
def test_exports_in_a_folder_are_not_a_document_each(writer, write):
    rng = random.Random(0)
    works = random_works(rng)
    folder = write("in/savedrecs.txt", writer(works, rng).split("plain\n\n")[-1]).parent
    assert len(text_of(folder).records) == len(works)


def test_latex_too_deep_to_follow_keeps_its_words(write):
    path = write("a.bib", "@article{k, title = {" + "\\emph{" * 2000 + " wheat" + "}" * 2002)
    assert text_of(path).column("text")[0].endswith(" wheat")


def test_text_that_quotes_an_entry_is_no_bibliography(write):
    texts = ["Wheat grows here", "and so it goes on", "@article{key, title = {Oats}}", "The end"]
    assert text_of(write("a.txt", "\n".join(texts))).column("text") == texts


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("writer", [nx.generate_graphml, nx.generate_gexf, nx.generate_gml])
def test_a_graph_with_attributes_and_odd_names(writer, seeds, write, as_if_large):
    for seed in seeds:
        rng = random.Random(seed)
        graph = rng.choice([nx.Graph, nx.DiGraph, nx.MultiGraph])(nx.gnm_random_graph(30, 40, seed))
        name = rng.choice(["{}", "forêt {}", '<a> & "{}" [x] #'])
        graph = nx.relabel_nodes(graph, name.format)
        nx.set_node_attributes(graph, "edge [ source 1 ]", "note")
        read = graph_of(saved(rng, "\n".join(writer(graph)), write, "graph"))
        assert (read.edges, read.vertices) == (undirected(graph.edges()), set(graph)), seed


POSTS = [{"id": n, "text": f"Wheat grows in field {n}"} for n in range(6)]
USERS = [{"id": n, "about": "I write about wheat, oats and rye"} for n in range(9)]


@pytest.mark.parametrize(
    ("values", "records"),
    [
        (
            [{"data": POSTS[:3], "includes": {"users": USERS}}, {"meta": {}}, {"data": POSTS[3:]}],
            None,
        ),
        ([{"next": "x", "posts": POSTS[:3]}, {"next": None, "posts": POSTS[3:]}], None),
        ([POSTS[:3], POSTS[3:]], None),
        ([{"kind": "Listing", "data": {"after": "x", "children": POSTS}}], None),
        (
            [{"chats": {"list": [{"messages": POSTS[:2]}, {"messages": POSTS[2:]}]}}],
            "chats.list.messages",
        ),
        ([{"users": USERS[:6], "posts": POSTS}], "posts"),
        ([{"id": 1, "posts": POSTS[:3]}, {"id": 2, "posts": POSTS[3:]}], "posts"),
    ],
)
def test_records_are_found_in_pages_or_their_place_is_asked_for(values, records, write):
    path = write("a.json", "\n".join(map(json.dumps, values)))
    if records:
        with pytest.raises(InputError, match="--records"):
            text_of(path)
    assert text_of(path, records=records).records == POSTS


def test_a_record_with_lists_of_its_own_is_no_page(write):
    records = [{"id": n, "title": f"On wheat {n}", "links": [{"url": "x"}]} for n in range(3)]
    assert text_of(write("a.jsonl", "\n".join(map(json.dumps, records)))).column("id") == [0, 1, 2]


@pytest.mark.parametrize("seeds", SEEDS)
def test_a_table_in_any_partitions(seeds, tmp_path):
    for seed in seeds:
        rng = random.Random(seed)
        name = rng.choice([str, "a b/{}=".format])
        rows = [(name(rng.randrange(5)), name(rng.randrange(5))) for _ in range(20)]
        frame = pa.table([*zip(*rows, strict=True), [seed] * 20], ["src", "dst", "day"])
        pq.write_to_dataset(frame, tmp_path / str(seed), rng.sample(frame.column_names, 2))
        assert sorted(graph_of(tmp_path / str(seed)).rows) == sorted(rows), seed
