"""The verdicts of gates."""

import pytest

from warploom.params.gates import Gate
from warploom.pipeline.gates import check_metric, judge


def verdict(rule, value, before=None):
    run, baseline = ({"topics": {"metrics": {"diversity": x}}} for x in (value, before))
    baseline = None if before is None else baseline
    (only,) = judge({"topics.metrics.diversity": Gate(**rule)}, run, baseline)
    return only


@pytest.mark.parametrize(
    ("rule", "value", "before", "passed"),
    [
        ({"min": 0.5}, 0.5, None, True),
        ({"min": 0.5}, 0.49, None, False),
        ({"min": 0}, -0.1, None, False),
        ({"max": 0.5}, 0.5, None, True),
        ({"max": 0}, 0.1, None, False),
        ({"max_drop": 0.1}, 0.7, 0.8, True),
        ({"max_drop": 0.1}, 0.69, 0.8, False),
        ({"max_drop": 0.1}, 0.99, 0.8, True),
        ({"max_drop": 0.1}, -8.2, -8.0, False),
        ({"max_drop": 0.1}, 0.1, None, True),
        ({"max_rise": 0}, 0.1, 0, False),
        ({"max_rise": 0.1}, 0.1, 0.8, True),
        ({"max_drop": "10%"}, 900_000, 1_000_000, True),
        ({"max_drop": "10%"}, 899, 1000, False),
        ({"max_drop": "2.5 %"}, -8.2, -8.0, True),
        ({"max_drop": "2%"}, -8.2, -8.0, False),
        ({"max_rise": "10%"}, 0.77, 0.7, True),
        ({"max_rise": "500%"}, 1, 0, False),
        ({"max_rise": "0.1"}, 0.81, 0.7, False),
        ({"max": 1}, None, None, False),
        ({"max_drop": 1}, float("nan"), 0.5, False),
    ],
)
def test_rules(rule, value, before, passed):
    assert verdict(rule, value, before)["passed"] is passed


def test_a_verdict_names_its_metric_and_numbers():
    assert verdict({"max_drop": 10}, 1200, 1500)["message"] == (
        "topics.metrics.diversity went from 1,500 to 1,200; it may drop by 10"
    )


@pytest.mark.parametrize("rule", [{"max_drop": "-1%"}, {"max_rise": "ten"}, {"max_drop": -1}])
def test_a_change_is_a_number_or_a_percentage(rule):
    with pytest.raises(ValueError, match='such as "10%"'):
        Gate.checked(rule)


def test_each_rule_has_a_verdict_and_lists_are_entered_by_position():
    run = {"topics": {"topics": [{"share": 0.9}, {"share": 0.1}]}}
    verdicts = judge({"topics.topics.0.share": Gate(min=0.2, max=0.5)}, run, None)
    assert [(v["rule"], v["passed"]) for v in verdicts] == [("min", True), ("max", False)]


@pytest.mark.parametrize("rule", ["max_drop", "max_rise"])
@pytest.mark.parametrize("baseline", [{"triangles": None}, {"triangles": {"transitivity": None}}])
def test_a_change_from_a_number_that_the_current_version_lacks_fails(rule, baseline):
    run = {"triangles": {"transitivity": 0.5}}
    (only,) = judge({"triangles.transitivity": Gate(**{rule: 1})}, run, baseline)
    assert (only["passed"], only["baseline"]) == (False, None)


@pytest.mark.parametrize(("pair", "passed"), [((-7.0, -7.05), True), (None, False)])
def test_changes_are_judged_on_equal_terms_and_bounds_on_the_number_itself(pair, passed):
    gates = {"x": Gate(min=-6, max_rise=0.1)}
    verdicts = judge(gates, {"x": -5.0}, {"x": -7.5}, {"x": pair})
    assert [verdict["passed"] for verdict in verdicts] == [True, passed]


def sized(documents, edges):
    return {
        "topics": documents and {"documents": documents},
        "triangles": edges and {"edges": edges},
    }


@pytest.mark.parametrize(
    ("run", "gates", "failed"),
    [
        (sized(300, 75), {}, []),
        (sized(299, 100), {}, ["topics.documents"]),
        (sized(400, 74), {}, ["triangles.edges"]),
        (sized(None, 100), {}, ["topics.documents"]),
        (sized(400, None), {}, ["triangles.edges"]),
        (sized(40, 100), {"topics.documents": Gate(min=1)}, ["topics.documents"]),
        (sized(40, 10), {"topics.documents": Gate(max_drop=360)}, ["triangles.edges"]),
    ],
)
def test_a_version_that_lost_over_a_quarter_or_a_part_fails_by_default(run, gates, failed):
    assert [v["metric"] for v in judge(gates, run, sized(400, 100)) if not v["passed"]] == failed


def test_rows_that_were_never_skipped_count_as_none():
    gates = {"sources.0.skipped.bad": Gate(max=10), "sources.1.skipped.bad": Gate(max=10)}
    verdicts = judge(gates, {"sources": [{"skipped": {}}]}, None)
    assert [(v["value"], v["passed"]) for v in verdicts] == [(0, True), (None, False)]


@pytest.mark.parametrize(
    "metric",
    ["topics.changes", "topics.changes.*", "topics.changes.new", "topics.topics.*", "seconds.*"],
)
def test_a_path_that_is_no_number_is_refused_and_the_suggestion_is_one(metric):
    with pytest.raises(ValueError, match="the nearest is") as refusal:
        check_metric(metric)
    suggested = str(refusal.value).split("'")[-2]
    assert "changes" not in suggested
    check_metric(suggested)
