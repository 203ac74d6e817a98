"""The list of results. A run makes the analyses in this order, and all are shown in it."""

from warploom.analyses.cohesion import CohesionResult
from warploom.pipeline.results.topics import TopicsResult
from warploom.pipeline.results.triangles import TrianglesResult
from warploom.pipeline.results.tuning import TuningResult
from warploom.result import Result

TOPICS, TRIANGLES = TopicsResult(), TrianglesResult()

RESULTS: list[Result] = [
    TOPICS,
    TRIANGLES,
    CohesionResult(),
    TuningResult(),
]
