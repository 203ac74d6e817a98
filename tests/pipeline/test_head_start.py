"""Inputs are digested once, on all cores, and nothing is started for a run with nothing new."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from tests.pipeline.steps import PLAIN, run_steps
from warploom import progress
from warploom.errors import InputError
from warploom.params.pipeline import Pipeline
from warploom.pipeline import head_start as starting
from warploom.pipeline.begun import Begun
from warploom.pipeline.naming import check_name
from warploom.readers import edges, sources
from warploom.storage import objects
from warploom.storage.manifest import Manifest

EXAMPLES = Path(__file__).parents[2] / "examples"
LINKS = b"1 2\n2 3\n3 1\n"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def links(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_PIECE_BYTES", 5)
    (tmp_path / "links.txt").write_bytes(LINKS)
    return tmp_path / "links.txt"


def params_for(path, store):
    return Pipeline.checked({"name": "news", "store": str(store), "edges": {"paths": path}})


def finish_head_start():
    for thread in threading.enumerate():
        if thread.name == "warploom-head-start":
            thread.join()


def test_a_large_file_s_digest_is_that_of_its_pieces(links):
    pieces = "".join(sha256(LINKS[at : at + 5]) for at in (0, 5, 10))
    assert sources.find_sources([links], "edges")[0].digest() == sha256(pieces.encode())


def test_a_large_file_that_moved_is_known_to_a_store_of_format_1(links, tmp_path):
    params = params_for(links, tmp_path).with_name("links", given=False)
    then = Manifest("links", sources=[{"source": "elsewhere.txt", "digest": sha256(LINKS)}])
    found = sources.find_sources([links], "edges")
    check_name(params, then, lambda: found)
    other = replace(then, sources=[{"source": "elsewhere.txt", "digest": sha256(b"other")}])
    with pytest.raises(InputError, match="made from other files"):
        check_name(params, other, lambda: found)


def test_the_run_takes_the_digests_unless_the_file_has_changed(links, tmp_path, monkeypatch):
    read, digest = [], sources.sha256_of
    monkeypatch.setattr(sources, "sha256_of", lambda *a, **k: read.append(a) or digest(*a, **k))
    with starting.head_start(params_for(links, tmp_path / "store")):
        finish_head_start()
        assert len(read) == 3
        run_steps(tmp_path / "store", edges={"paths": links})
        assert len(read) == 3
        links.write_bytes(LINKS + b"3 4\n")
        assert run_steps(tmp_path / "store", edges={"paths": links}).committed
        assert len(read) == 7


def test_the_gpu_is_started_only_for_a_new_source(links, tmp_path, monkeypatch):
    started, warming = [], starting.warming
    monkeypatch.setattr(starting, "warming", lambda *a: started.extend(a[1][:1]) or warming(*a))
    for text, times in ((LINKS, 1), (LINKS, 1), (LINKS * 2, 2)):
        links.write_bytes(text)
        with starting.head_start(params_for(links, tmp_path / "store")):
            finish_head_start()
        run_steps(tmp_path / "store", edges={"paths": links})
        assert len(started) == times


def test_a_pipe_is_left_for_the_run(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")  # with no writer, opening it would never return
    for path in (pipe, tmp_path / "pi*"):
        with starting.head_start(params_for(path, tmp_path / "store")):
            finish_head_start()
    assert not (tmp_path / "store").exists()


def test_a_run_with_nothing_new_makes_no_cuda_context(gpu, tmp_path):
    options = {
        "text": {"paths": str(EXAMPLES / "articles.jsonl")},
        "edges": {"paths": str(EXAMPLES / "links.csv")},
        "topics": {"topics": 4, "iterations": 5},
        "compute": {"device": "cuda"},
    }
    script = (
        "import json, sys\n"
        "from tests.pipeline.steps import run_steps\n"
        "from warploom.gpu_kernels import driver\n"
        "run = run_steps(sys.argv[1], **json.loads(sys.argv[2]))\n"
        "print(run.committed, driver.has_context(0))\n"
    )
    run_steps(tmp_path, **options)
    command = [sys.executable, "-c", script, tmp_path, json.dumps(options)]
    assert subprocess.check_output(command, cwd=EXAMPLES.parent).split() == [b"False", b"False"]


def test_stored_files_are_checked_ahead_and_damage_is_still_mended(links, tmp_path, monkeypatch):
    store = tmp_path / "store"
    table = run_steps(store, edges={"paths": links}).draft.tables["vertices"]
    content = (file := store / "objects" / table.name).read_bytes()
    file.write_bytes(content[::-1])
    threads, digest = [], objects.sha256_of

    def noted(path):
        threads.extend([threading.current_thread().name] * (path.parent == file.parent))
        return digest(path)

    monkeypatch.setattr(objects, "sha256_of", noted)
    with starting.head_start(params_for(links, store)):
        finish_head_start()
        ahead = len(threads)
        run_steps(store, edges={"paths": links})
    assert len(threads) == ahead > 1
    assert file.read_bytes() == content


def test_the_steps_take_over_what_has_begun(links, tmp_path, monkeypatch):
    threads, read, told = [], edges.read_part, []

    def noted(*arguments):
        threads.append(threading.current_thread().name)
        return read(*arguments)

    monkeypatch.setattr(edges, "read_part", noted)
    params = params_for(links, tmp_path / "store")
    with starting.head_start(params), progress.listening(lambda *news: told.append(news)):
        finish_head_start()
        with starting.run_of(params) as run:
            PLAIN.make_version(run)
    assert threads == ["warploom-begun_0"]
    assert ("Reading edges", 1, 1) in told
    assert (run.draft.reused, run.draft.summary()["triangles"]["triangles"]) == ([], 1)


def test_a_step_raises_what_its_begun_work_met_and_a_retry_works_anew(links, tmp_path):
    (text := tmp_path / "papers.jsonl").write_text('{"id": 1, "text": "alpha beta"}\n{"id": 2,\n')
    given = {"text": {"paths": text}, "edges": {"paths": links}, "store": str(tmp_path / "store")}
    params = Pipeline.checked({"name": "news", **given})
    with starting.head_start(params):
        finish_head_start()
        with starting.run_of(params) as run:
            PLAIN.find_inputs(run)
            with pytest.raises(InputError, match="line 2"):
                PLAIN.ingest_text(run, params.text)
            assert not run.accounts  # the edges were not begun after that
            text.write_text('{"id": 1, "text": "alpha beta"}\n')
            PLAIN.ingest_text(run, params.text)
            PLAIN.ingest_edges(run, params.edges)
    assert [run.accounts[kind][0]["rows"] for kind in ("text", "edges")] == [1, 3]


@pytest.mark.parametrize("kinds", [("text", "edges"), ("edges", "text")])
def test_a_step_is_not_failed_by_a_change_in_the_other_input(kinds, links, tmp_path):
    (text := tmp_path / "papers.jsonl").write_text('{"id": 1, "text": "alpha beta"}\n')
    given = {"text": {"paths": text}, "edges": {"paths": links}, "store": str(tmp_path / "store")}
    params = Pipeline.checked({"name": "news", **given})
    with starting.run_of(params) as run, starting.run_of(params) as later:
        PLAIN.find_inputs(run)
        text.write_text(text.read_text() + '{"id": 2, "text": "beta gamma"}\n')
        links.write_bytes(LINKS + b"3 4\n")
        for kind in kinds:
            getattr(PLAIN, f"ingest_{kind}")(run, params.inputs[kind])
        PLAIN.find_inputs(later)
        assert run.request == later.request
    assert [run.accounts[kind][0]["rows"] for kind in ("text", "edges")] == [2, 4]


def test_a_file_of_text_and_edges_is_read_anew_for_both_after_a_change(tmp_path):
    (both := tmp_path / "papers.csv").write_text("id,text,refs\na,alpha beta,b\nb,beta gamma,c\n")
    edges = {"paths": both, "source_column": "id", "target_column": "refs"}
    given = {"text": {"paths": both}, "edges": edges, "store": str(tmp_path / "store")}
    params = Pipeline.checked({"name": "news", **given})
    with starting.run_of(params) as run, starting.run_of(params) as later:
        PLAIN.find_inputs(run)
        both.write_text(both.read_text() + "c,gamma delta,a\n")
        PLAIN.ingest_text(run, params.text)
        PLAIN.ingest_edges(run, params.edges)
        PLAIN.find_inputs(later)
        assert run.request == later.request
    assert [run.accounts[kind][0]["rows"] for kind in ("text", "edges")] == [3, 3]


def test_a_step_does_not_queue_behind_another_step_s_work():
    begun, release = Begun(), threading.Event()
    begun.start(release.wait, 60)
    begun.start(threading.current_thread)
    assert begun.take(threading.current_thread) is threading.current_thread()
    release.set()
    assert begun.take(release.wait, 0)
    begun.close()


def test_early_notes_outlast_the_import_of_prefect(links, tmp_path):
    script = (
        "import logging, sys\n"
        "from warploom.params.pipeline import Pipeline\n"
        "from warploom.pipeline.head_start import early_notes, head_start\n"
        "given = {'name': 'n', 'store': sys.argv[1], 'edges': {'paths': sys.argv[2]}}\n"
        "with head_start(Pipeline.checked(given)):\n"
        "    logging.getLogger('warploom.readers').warning('early')\n"
        "    import warploom.flows.pipeline\n"
        "    print(*(note.getMessage() for note in early_notes()))\n"
    )
    command = [sys.executable, "-c", script, tmp_path / "store", links]
    assert b"early" in subprocess.check_output(command).split()


def test_work_that_no_flow_takes_over_is_ended(links, tmp_path):
    with starting.head_start(params_for(links, tmp_path / "store")):
        finish_head_start()
    assert not [each for each in threading.enumerate() if "begun" in each.name]
    assert run_steps(tmp_path / "store", edges={"paths": links}).committed


def test_nothing_begins_under_a_memory_limit(links, tmp_path):
    given = params_for(links, tmp_path / "store").model_dump(exclude_defaults=True)
    with starting.head_start(Pipeline.checked(given | {"compute": {"memory_limit": "1GB"}})):
        finish_head_start()
    assert not (tmp_path / "store").exists()
