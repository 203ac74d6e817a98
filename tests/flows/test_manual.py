"""The manual's `sh` and `python` examples run, page by page, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHERS = [ROOT / "CHANGELOG.md", *sorted((ROOT / "benchmarks").rglob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    return [t for t in tokens(page) if t.type == "fence" and t.info in ("sh", "python")]


def anchors(page):
    found = tokens(page)
    titles = [found[i + 1].content for i, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WARPLOOM_STORE", raising=False)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "example"}
    for example in examples(page):
        place = f"{page.name}, line {example.map[0] + 1}"
        if example.info == "python":
            exec(compile(example.content, place, "exec"), names)
        else:
            done = subprocess.run(["bash", "-ec", example.content], capture_output=True, text=True)
            assert done.returncode == 0, f"{place}: {done.stderr}"


@pytest.mark.parametrize("page", PAGES + OTHERS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    parts = [part for token in tokens(page) for part in token.children or ()]
    targets = [part.attrs.get("href") or part.attrs.get("src") for part in parts]
    broken = []
    for target in filter(None, targets):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        if "://" not in path and (not file.exists() or (anchor and anchor not in anchors(file))):
            broken.append(target)
    assert not broken
