"""What a run does with no options: what becomes current, under which name, and with what said."""

import json
import shutil

import pytest

pytestmark = pytest.mark.slow

QUICK = ("--topics", 4, "--iterations", 5)


def test_a_vanished_input_does_not_become_current_until_it_is_promoted(run, folder, cli):
    lines = (folder / "links.csv").read_text().splitlines(keepends=True)
    (folder / "parts").mkdir()
    (folder / "parts/a.csv").write_text("".join(lines[:40]))
    (folder / "parts/b.csv").write_text("".join(lines[:1] + lines[40:]))
    assert run("--edges", "parts").json["gates"] == []

    (folder / "parts/b.csv").unlink()
    shrunk = run("--edges", "parts")
    assert (shrunk.status, shrunk.json["version"]) == (3, 2)
    assert "triangles.edges fell from 111" in shrunk.err
    assert cli("show", "parts", "--json").json["version"] == 1

    cli("promote", "parts@2", "current")
    accepted = run("--edges", "parts")
    assert (accepted.status, accepted.json["version"]) == (0, 2)


def test_an_export_whose_text_went_blank_fails(run, folder):
    run("--text", "articles.jsonl", *QUICK)
    records = list(map(json.loads, (folder / "articles.jsonl").read_text().splitlines()))
    blank = (record | {"text": ""} if n % 2 else record for n, record in enumerate(records))
    (folder / "articles.jsonl").write_text("\n".join(map(json.dumps, blank)))
    failed = run("--text", "articles.jsonl", *QUICK)
    assert (failed.status, "with_words_share fell from 1 to 0.5" in failed.err) == (3, True)


def test_the_summary_is_never_added_to_an_input(run, folder):
    before = (folder / "links.csv").read_bytes()
    for inputs in (["--edges", "links.csv"], ["pipeline.toml"]):
        assert run(*inputs, "--summary", "links.csv").status == 2
    assert (folder / "links.csv").read_bytes() == before


def test_a_run_without_its_text_fails_and_the_labels_stay(run, cli):
    both = ("--name", "n", "--edges", "links.csv", "--text", "articles.jsonl", *QUICK)
    run(*both)
    cli("label", "n", 1, "Kept")
    assert run(*both[:4]).status == 3
    assert [t["label"] for t in run(*both).json["topics"]["topics"]] == [None, "Kept", None, None]


def test_unrelated_files_with_one_stem_need_a_name(run, folder, cli, monkeypatch):
    for place, rows in (("a", "1 2\n2 3\n"), ("b", "7 8\n8 9\n")):
        (folder / place).mkdir()
        (folder / place / "edges.txt").write_text(rows)
    monkeypatch.setenv("WARPLOOM_STORE", str(folder / "store"))
    monkeypatch.chdir(folder / "a")
    run("--edges", "edges.txt")

    monkeypatch.chdir(folder / "b")
    refused = run("--edges", "edges.txt")
    assert (refused.status, "Give --name" in refused.err) == (2, True)
    assert len(cli("versions", "--json").json) == 1

    (folder / "a/edges.txt").write_text("1 2\n2 3\n3 1\n")  # the same path
    assert run("--edges", "../a/edges.txt").json["version"] == 2
    shutil.move(folder / "a", folder / "c")  # the same content
    assert run("--edges", "../c/edges.txt").json["version"] == 2
    assert run("--edges", "edges.txt", "--name", "edges").json["version"] == 3


def test_serve_asks_for_a_name_too(run, folder, cli):
    for place, rows in (("a", "1 2\n"), ("b", "7 8\n")):
        (folder / place).mkdir()
        (folder / place / "edges.txt").write_text(rows)
        (folder / place / "nightly.toml").write_text('[edges]\npaths = "edges.txt"')
    run("a/nightly.toml")
    refused = cli("serve", "b/nightly.toml")
    assert (refused.status, "nightly@1 was made from other files" in refused.err) == (2, True)


def test_warnings_are_kept_with_the_version(run, folder, cli):
    (folder / "people.csv").write_text("from,to\nAnn,Bob\nann,Cy\nlonely\n")
    command = ("--edges", "people.csv", "--bad-lines", "skip", "--summary", "job.md")
    first, again = run(*command), run(*command)
    warnings = first.json["warnings"]
    assert [("skipped: 1" in w, "'Ann' and 'ann'" in w) for w in warnings] == [(1, 0), (0, 1)]
    assert again.json["warnings"] == cli("show", "people", "--json").json["warnings"] == warnings
    for told in (first.err, again.err, cli("show", "people").out):
        assert [told.count(f"warning: {warning}") for warning in warnings] == [1, 1]
    assert "bad rows skipped: 1" in (folder / first.json["report"]).read_text()
    page = (folder / "job.md").read_text()
    assert ("2 warnings" in page, "Ann" in page) == (True, False)


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.csv", "from,to\n1,2\n2,3\nhush\n", "a.csv, line 4"),
        ("a.jsonl", '{"from": 1, "to": 2}\n{"from": hush\n', "a.jsonl, line 2"),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\nhush 1\n", "a.mtx"),
    ],
)
def test_the_summary_gives_only_the_place_of_a_bad_line(run, folder, name, content, place):
    (folder / name).write_text(content)
    assert run("--edges", name, "--summary", "job.md").status == 2
    page = (folder / "job.md").read_text()
    assert (place in page, "hush" in page) == (True, False)


def test_labels_ids_and_words_cannot_drive_the_terminal_or_the_summary(run, folder, cli):
    active = "\x1b[2J\u202e\n::forged"
    records = ({"id": f"d{active}", "tokens": [f"w{active}", f"v{n % 2}"]} for n in range(8))
    (folder / "odd.jsonl").write_text("\n".join(map(json.dumps, records)))
    command = ("run", "--text", "odd.jsonl", "--topics", 2, "--iterations", 2, "--device", "cpu")
    outcomes = [cli(*command), cli("label", "odd", 0, f"l{active}")]
    outcomes += [cli(*command, "--seed", 1, "--summary", "job.md"), cli("show", "odd")]
    for told in (*(each.out + each.err for each in outcomes), (folder / "job.md").read_text()):
        assert not set(told) & set("\x1b\u202e")
        assert ("u202e" in told, "\n::forged" in told) == (True, False)
