"""Pipeline files: what they mean, and how a mistake in one is told."""

from pathlib import Path

import pytest

from warploom.errors import InputError
from warploom.params.pipeline import Pipeline
from warploom.pipeline.file import read_pipeline

ROOT = Path(__file__).parents[2]
TEXT = '[text]\npaths = ["a.txt"]\n'


def read(folder, text, flags=None):
    (folder / "nightly.toml").write_text(text, encoding="utf-8")
    return read_pipeline(folder / "nightly.toml", flags)


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "stop.txt").write_text("the\nof\n")
    pipeline = read(
        tmp_path,
        '\ufeffstore = "out"\n[text]\npaths = ["a/*.txt", "s3://b/c", "/d", "~no one"]\n'
        '[edges]\npaths = "e.csv"\n[words]\nstop_words = "stop.txt"',
    )
    assert pipeline.name == "nightly"
    assert pipeline.text.paths == (f"{tmp_path}/a/*.txt", "s3://b/c", "/d", f"{tmp_path}/~no one")
    assert pipeline.edges.paths == (f"{tmp_path}/e.csv",)
    assert pipeline.store == f"{tmp_path}/out"
    assert pipeline.words.stop_words == ("of", "the")


def test_flags_overrule_single_keys(tmp_path):
    flags = {"topics": {"seed": 7}, "text": {"bad_lines": "skip"}, "edges": {"bad_lines": "skip"}}
    pipeline = read(tmp_path, TEXT + "[topics]\ntopics = 5\nseed = 1", flags)
    assert (pipeline.topics.topics, pipeline.topics.seed) == (5, 7)
    assert (pipeline.text.bad_lines, pipeline.edges) == ("skip", None)


@pytest.mark.parametrize(
    ("text", "flags", "file_is_named"),
    [
        ("", {"topics": {"seed": -1}}, False),
        ("", {"report": "page.txt"}, False),
        ("[topics]\nseed = -1", {"topics": {"topics": 5}}, True),
        ("[words]\nmin_length = 99", {"words": {}}, True),
    ],
)
def test_the_file_is_not_blamed_for_a_flag(tmp_path, text, flags, file_is_named):
    with pytest.raises(InputError) as raised:
        read(tmp_path, TEXT + text, flags)
    assert ("nightly.toml" in raised.value.message) == file_is_named


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("data/news.jsonl.gz", "news"),
        ("news/**/*.txt", "news"),
        ("my notes (2).txt", "my-notes-2"),
        ("s3://bucket/crawl/", "crawl"),
        ("新闻.txt", "新闻"),
    ],
)
def test_the_name_defaults_to_the_first_stem(path, name):
    assert read_pipeline(None, {"text": {"paths": [path]}, "edges": {"paths": ["e"]}}).name == name


def test_a_gate_key_works_without_its_quotes(tmp_path):
    pipeline = read(tmp_path, TEXT + "[gates]\ntopics.metrics.diversity = { min = 0.5 }")
    assert pipeline.gates["topics.metrics.diversity"].limits() == {"min": 0.5}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('shedule = "0 3 * * *"\n' + TEXT, ["'shedule'", "'schedule'"]),
        (TEXT + "[topics]\niteratons = 5", ["'topics.iteratons'", "'iterations'"]),
        (TEXT + "[topic]\ntopics = 5", ["'topic'", "'topics'"]),
        ('[text]\npath = ["a"]', ["'text.path'", "'paths'"]),
        (TEXT + "[topics]\ntopics = 1", ["topics.topics", "2"]),
        (TEXT + "[topics]\niterations = true", ["topics.iterations", "true or false"]),
        ("topics = 5\n" + TEXT, ["topics", "5", "[topics]"]),
        ('text = "a.txt"', ["text", "a.txt"]),
        (TEXT + 'schedule = "0 3 * * *"', ["'schedule'", "[text]", "above the first table"]),
        (TEXT + '[gates]\nstore = "x"', ["'store'", "[gates]", "above the first table"]),
        (TEXT + "topics = 5", ["'topics'", "[topics]"]),
        (TEXT + "[topics]\nmin_documents = 2", ["'min_documents'", "[words]"]),
        ('paths = ["a"]', ["'paths'", "[text] or [edges]"]),
        ('report = "s3://b/c.html"\n' + TEXT, ["report", "local file"]),
        ('report = "."\n' + TEXT, ["report", "local file"]),
        ("[text]", ["text.paths"]),
        ('name = "x"', ["[text]", "[edges]"]),
        ('name = "../x"\n' + TEXT, ["'../x'", "'x'"]),
        ('schedule = "daily"\n' + TEXT, ["schedule", "0 3 * * *"]),
        ('schedule = "0 25 * * *"\n' + TEXT, ["schedule", "hour"]),
        ('timezone = "paris"\n' + TEXT, ["timezone", "'Europe/Paris'"]),
        (TEXT + '[gates]\n"topics.documnets" = { min = 1 }', ["documnets", "'topics.documents'"]),
        (TEXT + '[gates]\n"coherence" = { min = 0 }', ["'topics.metrics.coherence'"]),
        (
            TEXT + '[gates]\n"topics.documents" = { mni = 1 }',
            ["topics.documents", "'mni'", "'min'"],
        ),
        (TEXT + '[gates]\n"topics.documents" = {}', ["topics.documents", "max_drop"]),
        (TEXT + '[gates]\n"topics.documents" = 5', ["topics.documents", "min"]),
        (TEXT + '[gates]\n"topics.documents" = { min = 2, max = 1 }', ["topics.documents", "max"]),
        (TEXT + '[gates]\n"topics.tokens" = { max_drop = -1 }', ["topics.tokens", "max_drop"]),
        (TEXT + '[gates]\n"triangles.edges" = { min = 1 }', ["triangles.edges", "needs edges"]),
        ('name = ""\n' + TEXT, ["name cannot be '': it should have at least 1"]),
        (TEXT + '[gates]\n"Input rows" = { min = 1 }', ["no number 'Input rows'"]),
        (TEXT + "topics = = 5", ["line 3"]),
    ],
)
def test_a_mistake_is_told_with_its_key_and_cure(tmp_path, text, told):
    with pytest.raises(InputError) as raised:
        read(tmp_path, text)
    for words in told:
        assert words in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        'store = "s3://id:hush@b/c"\n' + TEXT,
        '[edges]\npaths = ["s3://id:hush@b/c"]',
        TEXT + 'vocabulary_file = "s3://id:hush@b/c"',
    ],
)
def test_keys_in_addresses_are_refused_and_not_repeated(tmp_path, text):
    with pytest.raises(InputError, match="AWS_ACCESS_KEY_ID") as raised:
        read(tmp_path, text)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("file", ["examples/pipeline.toml", "deployments/pipeline.toml"])
def test_the_shipped_files_survive_the_trip_through_a_server(file):
    params = read_pipeline(ROOT / file).unscheduled()
    assert Pipeline.model_validate_json(params.model_dump_json()) == params
    assert params.gates
