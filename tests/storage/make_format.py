"""Makes a fixture with the real commands: `python -m tests.storage.make_format NEW_FOLDER`.

Do so once for each format. A released fixture stands for users' stores, so it is never remade.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.answers.papers import papers, run_papers

COMMANDS = [
    "run pipeline.toml --topics 3",
    "run pipeline.toml --bad-lines skip --edges links.csv more_links.csv",
    "label articles@2 0 Ünïcode",
    "run failing.toml --bad-lines skip --edges links.csv more_links.csv --seed 1",
    "promote articles@1 trial",
    "promote articles@1 trial --remove",
    "promote articles@2 production",
    "gc --drop articles@1",
    "topics articles.jsonl --topics 2 --out folder",
    "triangles links.csv --out folder",
]


def night_of_papers(folder):
    """A run with every kind of result, a deleted row, and links that inform the topics."""
    rows = [row | {"gone": row["id"] == "p5"} for row in papers()]
    text = {"time_column": "year", "deleted_column": "gone", "compare_column": ["place"]}
    topics = {"topics": 3, "iterations": 20, "use_links": True}
    return run_papers(folder, rows, text=text, topics=topics, truss=3)


def make_in_pieces(out):
    """With sizes so low that small values are stored as large ones are."""
    with (
        TemporaryDirectory() as scratch,
        patch("warploom.storage.codecs._WHOLE_BYTES", 4 << 10),
        patch("warploom.storage.planes.PIECE_BYTES", 8 << 10),
        patch("warploom.storage.parquet.PIECE_BYTES", 8 << 10),
        patch("warploom.pipeline.parts._WORTH_STORING", 1),
    ):
        shutil.copytree(night_of_papers(Path(scratch)).store.location, out)


def make(out):
    out.mkdir()
    with TemporaryDirectory() as scratch:
        work = shutil.copytree(Path(__file__).parents[2] / "examples", Path(scratch, "examples"))
        (work / "more_links.csv").write_text("source,target\ntelescope,star\nhalf a row\n")
        pipeline = (work / "pipeline.toml").read_text()
        (work / "failing.toml").write_text(pipeline + '"topics.tokens" = { max = 1 }\n')
        settings = os.environ | {"WARPLOOM_STORE": "store", "PREFECT_HOME": scratch}
        for command in COMMANDS:
            line = [sys.executable, "-m", "warploom", *command.split()]
            status = subprocess.call(line, cwd=work, env=settings)
            assert status == (3 if "failing" in command else 0), command
        shutil.copytree(work / "store", out / "store", ignore=shutil.ignore_patterns("reports"))
        shutil.copytree(work / "folder", out / "folder")
    make_in_pieces(out / "pieces")
    (out / ".gitattributes").write_text("* -text\n")  # checksums cover the line ends


if __name__ == "__main__":
    make(Path(sys.argv[1]))
