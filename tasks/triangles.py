"""Counts a graph's triangles, in all and at each vertex."""

from warploom.pipeline import triangles
from warploom.pipeline.run import Run
from warploom.tasks.configure import chosen
from warploom.tasks.step import step
from warploom.values.refs import Ref
from warploom.values.triangles import TriangleCount


@step
def count_triangles(run: Run, graph: Ref, config: Ref) -> Ref:
    """The config changes only the speed, so a count that was made with another is reused."""
    compute = run.params.compute

    def count() -> TriangleCount:
        built = run.load(graph)
        found = triangles.count_graph(built, compute, config=chosen(run, config), per_vertex=True)
        return found.without_graph()

    return run.reuse_or_make("triangles", [graph, triangles.REVISION, run.device.kind], count)
