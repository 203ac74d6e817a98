"""The list of results. A run makes the analyses in this order, and all are shown in it."""

from warploom.analyses.cohesion import CohesionResult
from warploom.analyses.comparisons import ComparisonsResult
from warploom.analyses.groups import EdgeTrussesResult, GroupsResult, GroupTopicsResult
from warploom.analyses.periods import PeriodsResult
from warploom.analyses.trends import TrendsResult
from warploom.pipeline.results.topics import TopicsResult
from warploom.pipeline.results.triangles import TrianglesResult
from warploom.pipeline.results.tuning import TuningResult
from warploom.result import Result

TOPICS, TRIANGLES = TopicsResult(), TrianglesResult()
GROUPS, PER_EDGE = GroupsResult(), EdgeTrussesResult()
TRENDS, COMPARISONS = TrendsResult(), ComparisonsResult()

RESULTS: list[Result] = [
    TOPICS,
    TRIANGLES,
    PER_EDGE,
    CohesionResult(),
    GROUPS,
    GroupTopicsResult(),
    TRENDS,
    COMPARISONS,
    PeriodsResult(),
    TuningResult(),
]
