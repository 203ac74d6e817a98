"""Seed words give a labelled topic, and `merge` and `drop` edit the current model."""

import pyarrow.parquet as pq
import pytest

import warploom
from tests.nights.test_resuming import trained
from tests.pipeline.steps import run_steps
from tests.topics.test_lineage import by_subject
from tests.topics.texts import SUBJECTS, about
from warploom.errors import InputError
from warploom.params.lda import LdaParams
from warploom.pipeline.file import read_pipeline
from warploom.topics.editing import _heirs

TEXTS = about("farm", "sky", "music", "sea", each=40)
FOUR = {"topics": 4, "iterations": 60}


@pytest.fixture(scope="module")
def first():
    return trained(TEXTS, **FOUR)


def topics_of(model, subject):
    """The ids of the main topics of that subject's documents."""
    rows = [at for at, text in enumerate(TEXTS) if text.split()[0] in words_of(subject)]
    return {model.lineage.ids[k] for k in model.main_topics[rows]}


def words_of(subject):
    return SUBJECTS[subject].split()


def test_a_merge_keeps_its_first_id_and_lasts(first):
    old = by_subject(first)
    edits = {"merge": [[old["sea"], old["sky"]]], **FOUR}
    model = trained(TEXTS, previous=first, **edits)
    assert set(model.lineage.ids) == {old["sea"], old["farm"], old["music"], 4}
    statuses = {change["id"]: change["status"] for change in model.summary()["changes"]}
    assert statuses.items() >= {old["sea"]: "changed", old["sky"]: "faded", 4: "new"}.items()
    later = trained(TEXTS[1:] + TEXTS[:1], previous=model, **edits)
    assert later.lineage.ids == model.lineage.ids
    assert topics_of(model, "sky") == topics_of(model, "sea") == {old["sea"]}


def test_with_fewer_topics_a_merge_changes_no_other(first):
    old = by_subject(first)
    model = trained(TEXTS, previous=first, topics=3, merge=[[old["sea"], old["sky"]]])
    assert [model.summary()[key] for key in ("new", "faded", "changed")] == [0, 1, 1]


def test_a_dropped_topics_place_goes_to_a_new_subject(first):
    old = by_subject(first)
    texts = about("farm", "sky", "music", "law", each=40)
    model = trained(texts, previous=first, drop=[old["sea"]], **FOUR)
    assert by_subject(model) == {s: old[s] for s in ("farm", "sky", "music")} | {"law": 4}
    model = trained(TEXTS, previous=first, drop=[old["sea"]], **FOUR)
    assert set(model.lineage.ids) == {old["farm"], old["sky"], old["music"], 4}


@pytest.mark.parametrize(
    ("edits", "told"),
    [({"drop": [4]}, "never been a topic 4"), ({"drop": [0, 1, 2, 3]}, "no topic would be left")],
)
def test_edits_that_cannot_be_meant_are_refused(first, edits, told):
    with pytest.raises(InputError, match=told):
        trained(TEXTS, previous=first, **edits, **FOUR)
    with pytest.raises(InputError, match="warploom run"):
        warploom.fit_topics(TEXTS, **edits)


def test_a_topic_is_not_dropped_while_its_seeds_stay():
    options = {"seed_words": {"Farms": words_of("farm")[:2]}, **FOUR}
    model = trained(TEXTS, **options)
    with pytest.raises(InputError, match="has the seed words of 'Farms'"):
        trained(TEXTS, previous=model, drop=[by_subject(model)["farm"]], **options)


def test_seeds_label_a_topic_on_cold_and_warm_runs(device):
    sky, sea = words_of("sky")[0], words_of("sea")[0]
    seeds = {"Far away": [sky.upper(), sea]}
    for previous in (None, trained(TEXTS, device.kind, iterations=60)):
        model = trained(TEXTS, device.kind, previous, seed_words=seeds, iterations=60)
        (seeded,) = model.lineage.labelled
        both = {sky, sea}
        rows = [at for at, text in enumerate(TEXTS) if both & set(text.split())]
        assert sum(model.lineage.ids[k] == seeded for k in model.main_topics[rows]) > 0.9 * len(
            rows
        )
        later = trained(TEXTS[3:], device.kind, model, seed_words=seeds)
        assert (later.lineage.labelled, later.params.iterations < 100) == ({seeded}, True)


def test_seeds_that_the_text_lacks_are_named(caplog):
    seeds = {"Farms": [words_of("farm")[0], "zebra"]}
    model = warploom.fit_topics(TEXTS, seed_words=seeds, **FOUR)
    assert by_subject(model, "label") == dict.fromkeys(["sky", "music", "sea"]) | {"farm": "Farms"}
    assert "lacks 'zebra'" in caplog.text
    with pytest.raises(InputError, match=r"lacks 'zebra'.*'Zoo'"):
        warploom.fit_topics(TEXTS, seed_words={"Zoo": ["zebra"]}, **FOUR)


@pytest.mark.parametrize(
    "content",
    [
        "# seeds\nlost luggage: bag, case\n",
        "lost luggage\tbag case",
        "lost luggage,bag,case",
        '"lost luggage" = ["bag", "case"]',
        '{"lost luggage": ["bag", "case"]}',
    ],
)
def test_a_file_of_seeds_stands_beside_its_pipeline(tmp_path, content):
    (tmp_path / "seeds.txt").write_text(content)
    (file := tmp_path / "p.toml").write_text(
        '[text]\npaths = "a"\n[topics]\nseed_words = "seeds.txt"'
    )
    assert read_pipeline(file).topics.seed_words == {"lost luggage": ("bag", "case")}


def test_ids_are_read_as_flags_give_them():
    params = LdaParams.checked({"merge": ["15,19", "3 4 5"], "drop": ["12", "1,2"]})
    assert (params.merge, params.drop) == (((15, 19), (3, 4, 5)), (12, 1, 2))
    for wrong in ({"merge": [[1]]}, {"drop": [-1]}, {"seed_words": {"a": []}}):
        with pytest.raises(InputError, match="cannot be"):
            LdaParams.checked(wrong)


def test_a_run_stores_the_label_and_applies_a_merge(tmp_path):
    (file := tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    topics = {"seed_words": {"Farms": words_of("farm")[:2]}, **FOUR}
    run_steps(tmp_path / "store", text={"paths": file}, topics=topics)
    old = by_subject(warploom.load("news", store=tmp_path / "store").topics)
    topics["merge"] = [[old["sky"], old["farm"]]]
    for committed in (True, False):
        assert (
            run_steps(tmp_path / "store", text={"paths": file}, topics=topics).committed
            == committed
        )
    found = warploom.load("news", store=tmp_path / "store").topics.topics
    assert {topic["id"]: topic["label"] for topic in found if topic["label"]} == {
        old["sky"]: "Farms"
    }


@pytest.mark.slow
def test_two_seeds_gather_most_posts_on_lost_luggage(real_data):
    posts = pq.read_table(real_data("text/airline-posts.parquet"))
    seeds = {"lost luggage": ["bag", "luggage"]}
    model = warploom.fit_topics(posts["text"], topics=10, seed_words=seeds)
    (seeded,) = (topic["id"] for topic in model.topics if topic["label"])
    pairs = zip(
        posts["label"].to_pylist(), model.table("documents")["topic"].to_pylist(), strict=True
    )
    lost = [topic == seeded for label, topic in pairs if label == "Lost Luggage"]
    assert sum(lost) > 0.6 * len(lost)


@pytest.mark.parametrize("ids", [(1, 2, 3, 4), (1, 3, 4)])
def test_merges_join_through_an_id_that_went_on_an_earlier_night(ids):
    assert _heirs(ids, [[1, 2], [2, 3]]) == {each: 4 if each == 4 else 1 for each in ids}
