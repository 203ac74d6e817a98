"""A run with nothing new draws its report again only if the page would differ."""

from pathlib import Path

import pytest

from tests.pipeline.steps import PLAIN, run_steps
from tests.topics.texts import about
from warploom.pipeline import reporting
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Runs on two nights' text, and gives the page and whether it was drawn."""
    drawn, render = [], reporting.render
    monkeypatch.setattr(reporting, "render", lambda each: drawn.append(each) or render(each))

    def run(*subjects):
        (file := tmp_path / "news.txt").write_text("\n".join(about(*subjects, each=10)))
        drawn.clear()
        done = run_steps(tmp_path / "store", text={"paths": file}, topics={"topics": 2})
        return Path(PLAIN.write_report(done, done.store.newest("news").ref)), bool(drawn)

    run("farm", "sky")
    assert run("farm", "sky", "law")[1]
    return lambda: run("farm", "sky", "law")


def test_a_page_that_is_up_to_date_stays_but_follows_its_inputs_access(night, tmp_path):
    page, drawn = night()
    assert (page, drawn) == (tmp_path / "store/reports/news-2.html", False)
    assert page.stat().st_mode & 0o044
    (tmp_path / "news.txt").chmod(0o600)
    assert night() == (page, False)
    assert not page.stat().st_mode & 0o077


@pytest.mark.parametrize("change", ["label", "gc", "damage", "loss"])
def test_an_outdated_page_is_drawn_again(night, tmp_path, change):
    store, page = Store.open(tmp_path / "store"), tmp_path / "store/reports/news-2.html"
    if change == "label":
        topic = store.resolve("news@2").results["topics"]["topics"][0]["id"]
        store.catalog("news").label(2, topic, "Tractors")
    elif change == "gc":
        collect(store, Retention(1))
    elif change == "damage":
        page.write_bytes(page.read_bytes().replace(b"<h2>", b"<h3>", 1))
    else:
        page.unlink()
    assert night() == (page, True)
    assert ("Tractors" in page.read_text()) == (change == "label")
    assert night() == (page, False)
