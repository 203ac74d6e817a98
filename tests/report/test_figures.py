"""The figures behind the report's charts and lists."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist, squareform

import warploom
from warploom import formatting
from warploom.report import changes, vertices
from warploom.report.examples import examples_table
from warploom.report.layout import lay_out
from warploom.report.profiles import profile_topics
from warploom.storage.manifest import Manifest


@pytest.mark.parametrize("size", [6, 60, 300, 1024])
def test_related_topics_lie_together_and_no_circle_hides_another(size):
    random, families = np.random.default_rng(size), np.arange(size) % 3
    related = families[:, None] == families
    similarity = squareform(random.uniform(0.5, 1, size * (size - 1) // 2))
    similarity *= np.where(related, 0.6, 0.05)
    centres, radii = lay_out(similarity, random.uniform(1, 5, size))
    apart = squareform(pdist(centres))
    assert apart[related].mean() < apart[~related].mean() / 1.5
    assert (pdist(centres) >= 0.9 * squareform(radii[:, None] + radii, checks=False)).all()
    assert ((radii[:, None] <= centres) & (centres <= 1 - radii[:, None])).all()


def test_a_new_topic_takes_a_free_place_and_one_that_grows_pushes_only_its_neighbours():
    similarity = squareform(np.random.default_rng(0).uniform(0, 0.3, 30 * 29 // 2))
    places = list(map(tuple, lay_out(similarity[:27, :27], np.ones(27)).centres))
    for grown in (1, 4):
        sizes = np.r_[grown, np.ones(29)]
        centres, radii = lay_out(similarity, sizes, [*places, None, None, None])
        assert (pdist(centres) >= 0.99 * squareform(radii[:, None] + radii, checks=False)).all()
        moved = np.hypot(*(centres[:27] - places).T) > 1e-6
        assert moved.sum() in (range(1) if grown == 1 else range(1, 12))


@pytest.mark.parametrize("cosine", [0.0, 1.0])
@pytest.mark.parametrize("size", [2, 20])
def test_topics_that_are_all_alike_or_all_unrelated_get_places_of_their_own(cosine, size):
    centres, radii = lay_out(np.full((size, size), cosine), np.ones(size))
    assert pdist(centres).min() > radii[0]


def test_vertices_fall_in_the_bins_that_name_them():
    table = pa.table(
        {
            "id": list("abcde"),
            "degree": [0, 1, 5, 7, 8],
            "triangles": [0, 0, 3, 21, 3],
            "clustering": [0, 0, 3 / 10, 1, 3 / 28],
        }
    )
    assert vertices.degree_bins(table) == {"0": 1, "1": 1, "2–3": 0, "4–7": 2, "8–15": 1}
    filled = {name: n for name, n in vertices.clustering_bins(table).items() if n}
    assert filled == {"0.1–0.2": 1, "0.3–0.4": 1, "0.9–1.0": 1}
    assert [row["id"] for row in vertices.top_vertices(table)] == list("decba")


@pytest.fixture(scope="module")
def model():
    """Two subjects with ten frequent words each, a rare word each, and one word that they share."""
    texts = [
        [*(f"{side}{n}" for n in range(10) for _ in range(length)), f"only_{side}", "both"]
        for length in range(2, 22)
        for side in "ab"
    ]
    return warploom.fit_topics(
        texts, topics=2, iterations=50, alpha=0.01, max_share=1, device="cpu"
    )


def test_distinctive_words_are_those_that_other_topics_lack(model):
    for topic in profile_topics(model, {}).to_pylist():
        side = topic["frequent"][0][0]
        assert sorted(topic["frequent"]) == [f"{side}{n}" for n in range(10)]
        assert (topic["distinctive"][0], topic["distinctive_shares"][0]) == (f"only_{side}", 1)
        assert set(topic["distinctive"]) <= {f"only_{side}", "both"}


def test_a_topic_is_named_by_telling_words_that_are_not_forms_of_one():
    words = {"shared": 7, "option": 6, "options": 5, "flag": 4, "parser": 3}
    texts = [[word for word, uses in words.items() for _ in range(uses)], ["shared", "x"] * 60] * 9
    model = warploom.fit_topics(texts, topics=2, alpha=0.01, max_share=1, device="cpu")
    (topic,) = [t for t in profile_topics(model, {}).to_pylist() if "flag" in t["frequent"]]
    assert set(topic["frequent"]) in [set(each["words"]) for each in model.topics]
    assert ("shared" in topic["frequent"], topic["key_words"]) == (
        True,
        ["option", "flag", "parser"],
    )


def test_examples_are_long_pure_documents_with_their_titles(model):
    texts = ["Plain text.\n\nNo title.", *(f"Title {n}\n\nBody  of\n{n}" for n in range(1, 40))]
    rows = examples_table(model, None, pa.array(texts).take, linked=[0, "absent"]).to_pylist()
    assert sorted(row["id"] for row in rows if row["topic"] is not None) == list(range(30, 40))
    assert {(r["title"], r["excerpt"]) for r in rows if r["id"] in (0, 39)} == {
        ("Title 39", "Body of 39"),
        (None, "Plain text. No title."),
    }


def test_figures_read_as_people_write_them():
    numbers = [1234567, -7.91234, 0.000123456, 1234.5, None]
    assert [formatting.number(n) for n in numbers] == [
        "1,234,567",
        "-7.912",
        "0.000123",
        "1,234",
        "–",
    ]
    assert [formatting.percent(share) for share in (0, 0.0035, 0.13)] == ["0.0%", "0.35%", "13.0%"]
    assert [formatting.size(n) for n in (999, 999_900, 2.5e9)] == ["999 bytes", "1 MB", "2.5 GB"]
    assert formatting.change("cohesion.within_topic_share", 0.13, 0.145) == "+1.5 points"


def test_an_input_that_only_moved_is_no_change():
    def version(**digests):
        sources = [{"source": name, "digest": digest} for name, digest in digests.items()]
        return Manifest("news", sources=sources).summary()

    found = changes.compare(version(a="1", b="2", c="3"), version(a="9", moved="2", d="4"), ())
    assert found["sources"] == {"added": ["d"], "changed": ["a"], "removed": ["c"]}


def test_the_largest_move_is_listed_though_it_is_small_for_its_topic():
    def version(number, *shares):
        topics = [{"id": k, "share": s, "words": ["a"]} for k, s in enumerate(shares)]
        return Manifest("news", {"topics": {"topics": topics}}, version=number).summary()

    found = changes.compare(version(1, 0.8, 0.1, 0.1), version(2, 0.75, 0.13, 0.12), ())
    assert [key for key, _ in changes.share_rows(found)] == [0, 1, 2]
    assert [moved["id"] for moved in found["shares"]] == [1, 2]
