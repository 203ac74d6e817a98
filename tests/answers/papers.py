"""Papers with years, places and citations, in which one subject gives way to another."""

import csv

import numpy as np

from tests.pipeline.steps import run_steps
from tests.topics.texts import about

TRAINING = {"topics": {"topics": 3, "iterations": 100, "alpha": 0.3}, "words": {"max_share": 1}}


def papers():
    """Stars rise and farms fall; law is steady, and mostly northern. 2006 has one paper."""
    random, rows = np.random.default_rng(0), []
    texts = {subject: about(subject) for subject in ("sky", "farm", "law")}
    for year, count in {2001: 60, 2002: 60, 2003: 60, 2005: 60, 2006: 1}.items():
        sky = (year - 2001) / 7
        for subject in random.choice(list(texts), count, p=[sky, 0.75 - sky, 0.25]):
            north = random.random() < (0.95 if subject == "law" else 0.3)
            cited = random.choice(len(rows), min(len(rows), 8), replace=False)
            aside = random.choice(texts[random.choice(list(texts))]).split()[: len(rows) % 5]
            rows.append(
                {
                    "id": f"p{len(rows)}",
                    "title": f"Paper {len(rows)} on {subject}",
                    "text": " ".join([random.choice(texts[subject]), *aside]),
                    "year": year,
                    "place": "North" if north else "<b>South",
                    "cites": ";".join(f"p{n}" for n in cited),
                }
            )
    rows[0]["text"] = rows[1]["year"] = rows[2]["place"] = ""
    return rows


def written(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run_papers(folder, rows, *, edges=None, text=None, **options):
    path = written(folder / "papers.csv", rows)
    links = {"source_column": "id", "target_column": "cites", "split": ";", **(edges or {})}
    inputs = {"text": {"paths": [path], **(text or {})}, "edges": {"paths": [path], **links}}
    return run_steps(folder / "store", "papers", **inputs, **TRAINING | options)
