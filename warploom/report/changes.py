"""What changed between two versions: figures, settings, input files and topics."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from warploom.formatting import (
    change,
    counted,
    figure,
    file_name,
    listed,
    percent,
    points,
    shortened,
)
from warploom.params.pipeline import TABLES, Pipeline
from warploom.result import Result, Summary, figures_of
from warploom.values.changes import reworded, topic_change
from warploom.values.nested import flattened

_NOTABLE = 0.1  # of a topic's own share of the text
_MOVES_TOLD = 5


def compare(before: Summary, after: Summary, results: Sequence[Result]) -> dict[str, Any]:
    """The JSON of `warploom diff`."""
    old, new = flattened(before), flattened(after)
    settings = [_settings(version["parameters"]) for version in (before, after)]
    return {
        "before": f"{before['name']}@{before['version']}",
        "after": f"{after['name']}@{after['version']}",
        "metrics": _differences(*({m: v.get(m) for m in figures_of(results)} for v in (old, new))),
        "parameters": _differences(*settings),
        "sources": _sources(before["sources"], after["sources"]),
        **_topics(before, after),
    }


def sentences(changes: Mapping[str, Any]) -> list[str]:
    """The changes in inputs and settings, in words."""
    lines = [
        f"{counted(len(files), 'input file')} {fate}: {listed([*map(file_name, files)])}."
        for fate, files in changes["sources"].items()
        if files
    ]
    for key, values in changes["parameters"].items():
        old, new = (shortened(json.dumps(v, ensure_ascii=False), 80) for v in values.values())
        lines.append(f"The setting {key} went from {old} to {new}.")
    return lines


def metric_rows(changes: Mapping[str, Any], results: Sequence[Result]) -> list[list[str]]:
    """For each figure that moved: its name, its two values and their difference."""
    figures = figures_of(results)
    return [
        [figures[m].title, *(figure(m, v) for v in values.values()), change(m, **values)]
        for m, values in changes["metrics"].items()
    ]


def share_rows(changes: Mapping[str, Any]) -> list[tuple[int, list[str]]]:
    """For the topics that grew or shrank most: the id, then both shares and their difference."""
    moves = [(m["id"], m["before"], m["after"]) for m in changes["moves"] or []]
    return [(key, [percent(old), percent(new), points(old, new)]) for key, old, new in moves]


def topic_verdict(changes: Mapping[str, Any], after: Summary) -> str:
    """How many topics held, in a sentence; empty unless topics could be compared."""
    if changes["topics"] is None:
        return ""
    fates = Counter(topic["status"] for topic in changes["topics"])
    kept = len(after["topics"]["topics"]) - fates["new"] - fates["changed"]
    earlier = kept + fates["changed"] + fates["faded"]
    held = f"{'All' if kept == earlier else f'{kept:,} of'} {counted(earlier, 'topic')}"
    new = f", and {counted(fates['new'], 'is', 'are')} new" if fates["new"] else ""
    return f"{held} kept their subject{new}."


def _settings(parameters: Summary) -> dict[str, Any]:
    """By path. An option that is newer than the version had its default then."""
    newer = Pipeline.model_fields.keys() - TABLES.keys() - {"name", "store", "report"}
    defaults = Pipeline.model_construct(name="").model_dump(mode="json", include=newer)
    whole = {**defaults, **parameters}
    for name, table in TABLES.items():
        if isinstance(whole.get(name), dict):
            whole[name] = table().model_dump(mode="json") | whole[name]
    return flattened(whole)


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return {key: {"before": old.get(key), "after": new.get(key)} for key in changed}


def _sources(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> dict[str, list[str]]:
    old, new = ({s["source"]: s["digest"] for s in sources} for sources in (before, after))
    moved = {old[name] for name in old.keys() - new} & {new[name] for name in new.keys() - old}
    return {
        "added": [name for name in new if name not in old and new[name] not in moved],
        "changed": [name for name in new if old.get(name, new[name]) != new[name]],
        "removed": [name for name in old if name not in new and old[name] not in moved],
    }


def _topics(before: Summary, after: Summary) -> dict[str, list[dict[str, Any]] | None]:
    """Topics that are new, changed or faded, and those whose share moved most."""
    if not (before["topics"] and after["topics"]) or before["name"] != after["name"]:
        return dict.fromkeys(["topics", "shares", "moves"])  # ids do not mean the same in both
    old, new = ({t["id"]: t for t in version["topics"]["topics"]} for version in (before, after))
    if after["parent"] == before["version"] and "changes" in after["topics"]:
        # Training judged whole distributions. Topics may have been labelled since.
        known = old | new
        told = after["topics"]["changes"]
        found = [reworded(c, known[c["id"]]) if c["id"] in known else c for c in told]
    else:
        pairs = ((old.get(key), new.get(key)) for key in sorted(old | new))
        found = [change for pair in pairs if (change := _by_top_words(*pair))]
    was, now = ({key: topic["share"] for key, topic in each.items()} for each in (old, new))
    moves = [
        {"id": key, "before": was.get(key, 0.0), "after": now.get(key, 0.0)}
        for key in now | was
        if was.get(key, 0.0) != now.get(key, 0.0)
    ]
    moves.sort(key=lambda moved: -abs(moved["after"] - moved["before"]))
    lasting = (moved for moved in moves if moved["id"] in was and moved["id"] in now)
    shares = [m for m in lasting if abs(m["after"] - m["before"]) > _NOTABLE * m["before"]]
    return {"topics": found, "shares": shares, "moves": moves[:_MOVES_TOLD]}


def _by_top_words(old: Summary | None, new: Summary | None) -> dict[str, Any] | None:
    was, now = old["words"] if old else [], new["words"] if new else []
    if old and new and 2 * len(set(was) & set(now)) >= max(len(was), len(now)):
        return None
    status = "changed" if old and new else "new" if new else "faded"
    return topic_change(new or old or {}, status, now, was)
