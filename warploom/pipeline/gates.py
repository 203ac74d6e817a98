"""Judges a run's numbers against its gates."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from warploom.errors import GateError, InputError
from warploom.params.gates import Gate
from warploom.params.pipeline import Pipeline
from warploom.pipeline.results import RESULTS
from warploom.result import Summary

_ROUNDING = 1e-12  # 0.8 - 0.7 is a hair above 0.1, yet is no more than a drop of 0.1
_OF_ANY_RUN = ("seconds.*", "sources.0.rows", "sources.0.skipped.*", "parameters.*")
# Each guarded number, with the input that a run lacks if it has no such number.
_GUARDED = {"topics.documents": "text", "topics.with_words_share": None, "triangles.edges": "edges"}
_MOST_SHRINKAGE = 0.25


class GatesFailedError(GateError):
    """Carries the JSON of the version that failed."""

    summary: dict[str, Any]


def check_gates(params: Pipeline, where: str = "") -> None:
    """Refuse, before any work is done, a gate on a number that this run cannot give."""
    needs = {result.name: result.needs for result in RESULTS}
    switches = {result.name: result.switch for result in RESULTS}
    for metric in params.gates:
        place = f"{where}: gates" if where else "gates"
        check_metric(metric, place)
        for kind in needs.get(metric.partition(".")[0], ()):
            if kind not in params.inputs:
                raise InputError(f"{place}: {metric!r} needs {kind}, which this run lacks.")
        if (switch := switches.get(metric.partition(".")[0])) and not getattr(params, switch):
            raise InputError(f"{place}: {metric!r} needs {switch} = true.")
        if metric.startswith("topics.candidates.") and params.topics.topics != "auto":
            raise InputError(f'{place}: {metric!r} needs topics = "auto".')


def check_metric(metric: str, place: str = "gates") -> None:
    """Refuse a path that is no number of a run's, and name the nearest that is."""
    known = [f"{r.name}.{path}" for r in RESULTS for path in (*r.figures, *r.numbers)]
    known += _OF_ANY_RUN
    first = re.sub(r"(?<=\.)[0-9]+(?=\.)", "0", metric)
    if "*" not in metric and any(fnmatchcase(first, pattern) for pattern in known):
        return
    names = [name for name in known if "*" not in name]  # only these can be pasted as they are
    same_ending = [name for name in names if name.endswith("." + metric.rpartition(".")[2])]
    nearest = get_close_matches(metric, same_ending or names, n=1, cutoff=0)[0]
    raise InputError(f"{place}: a run has no number {metric!r}; the nearest is {nearest!r}.")


def enforce(summary: dict[str, Any], *, promoted: bool = False) -> dict[str, Any]:
    """The JSON of a version that passed its gates. For another, an error that names the metrics."""
    failed = [gate["message"] for gate in summary["gates"] if not gate["passed"]]
    if not failed:
        return summary
    ref = f"{summary['name']}@{summary['version']}"
    hint = (
        "It was promoted, so it is current, and the next change will be compared with it."
        if promoted
        else f"It is kept but was not made current. See `warploom show {ref}`, "
        f"or accept it with `warploom promote {ref} current`."
    )
    error = GatesFailedError(f"{ref} failed its gates: {'. '.join(failed)}.", hint)
    error.summary = summary
    raise error


def judge(
    gates: Mapping[str, Gate],
    run: Summary,
    baseline: Summary | None,
    alike: Mapping[str, tuple[float, float] | None] | None = None,
    share_due: Callable[[str], float] = lambda _: 1.0,
) -> list[dict[str, Any]]:
    """A verdict for each rule of each gate, and for each guard against shrinking that fails.

    `baseline` is the current version. Where two stored numbers cannot be compared as they are,
    `alike` holds this run's and the baseline's on equal terms, or None if that was not possible.
    `share_due` says what share of the baseline's text or edges a window that has moved should hold.
    """
    verdicts = []
    for metric, gate in gates.items():
        value, before = number_at(run, metric), number_at(baseline, metric)
        for rule, limit in gate.limits().items():
            pair = value, before
            if value is None:
                passed, finding = False, "has no value in this run"
            elif rule in ("min", "max"):
                passed, finding = _within(rule, limit, value)
            elif baseline is None:
                passed, finding = True, f"is {_shown(value)}; there is no current version yet"
            elif before is None or not (both := (alike or {}).get(metric, (value, before))):
                passed = False
                finding = f"is {_shown(value)}; the current version has no value to compare it with"
            else:
                pair, (passed, finding) = both, _moved(rule, limit, *both)
                kind = _GUARDED.get(metric) if rule == "max_drop" and not passed else None
                if kind and (due := round(share_due(kind) * before)) < before:
                    passed = _moved(rule, limit, value, due)[0]
                    finding += f" from the {_shown(due)} that the window's move should leave"
            verdicts.append(_verdict(metric, rule, limit, *pair, passed, finding))
    return verdicts + list(_shrunk(gates, run, baseline, share_due))


def number_at(summary: Summary | None, metric: str) -> float | None:
    """The number at a path such as `topics.metrics.coherence` or `topics.topics.0.share`."""
    found: Any = summary
    keys = metric.split(".")
    for key in keys:
        if isinstance(found, list):
            found = {str(position): item for position, item in enumerate(found)}
        unlisted = 0 if keys[-2:] == ["skipped", key] else None  # a reason that never arose
        found = found.get(key, unlisted) if isinstance(found, Mapping) else None
    return found if isinstance(found, int | float) and math.isfinite(found) else None


def _shrunk(
    gates: Mapping[str, Gate],
    run: Summary,
    baseline: Summary | None,
    share_due: Callable[[str], float],
) -> Iterator[dict[str, Any]]:
    """Fail a version that lost much of its input, unless the user set their own `max_drop`."""
    for metric, kind in _GUARDED.items():
        value, before = number_at(run, metric), number_at(baseline, metric)
        if before is None or (metric in gates and gates[metric].max_drop is not None):
            continue
        limit = before * _MOST_SHRINKAGE
        if value is None and kind:
            finding = f"was {_shown(before)}, and this run has no {kind}"
        elif value is not None and before - value > limit:
            if kind and value >= share_due(kind) * (before - limit):
                continue
            finding = (
                f"fell from {_shown(before)} to {_shown(value)}; without a max_drop of your own, "
                "it may fall by a quarter"
            )
        else:
            continue
        yield _verdict(metric, "max_drop", limit, value, before, False, finding)


def _within(rule: str, limit: float, value: float) -> tuple[bool, str]:
    if rule == "min":
        return value >= limit, f"is {_shown(value)}; it must be at least {_shown(limit)}"
    return value <= limit, f"is {_shown(value)}; it must be at most {_shown(limit)}"


def _moved(rule: str, limit: float | str, value: float, before: float) -> tuple[bool, str]:
    change, verb = (before - value, "drop") if rule == "max_drop" else (value - before, "rise")
    if isinstance(limit, str):
        most, shown = abs(before) * float(limit.removesuffix("%")) / 100, limit
    else:
        most, shown = limit, _shown(limit)
    finding = f"went from {_shown(before)} to {_shown(value)}; it may {verb} by {shown}"
    return change <= most + _ROUNDING * max(abs(before), 1), finding


def _verdict(
    metric: str,
    rule: str,
    limit: float | str,
    value: float | None,
    before: float | None,
    passed: bool,
    finding: str,
) -> dict[str, Any]:
    return {
        "metric": metric,
        "rule": rule,
        "limit": limit,
        "value": value,
        "baseline": before,
        "passed": passed,
        "message": f"{metric} {finding}",
    }


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number == int(number) else f"{number:,.6g}"
