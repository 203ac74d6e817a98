"""Works out the analyses, and judges the run against its gates."""

from warploom.doubts import doubt
from warploom.pipeline import triangles
from warploom.pipeline.drafting import (
    draft,
    examples_ref,
    overview_ref,
    presented,
    profiles_ref,
    typical_ref,
)
from warploom.pipeline.results import TOPICS
from warploom.pipeline.run import Run
from warploom.result import Analysis, LeftOutError
from warploom.tasks.step import step
from warploom.values.refs import Ref


def measure(run: Run, analysis: Analysis) -> Ref | None:
    """Make one analysis from what it says that it reads."""
    read = {name: run.refs.get(name) or getattr(run.params, name) for name in analysis.reads}

    def make() -> object:
        given = {name: run.load(each) if name in run.refs else each for name, each in read.items()}
        return analysis.make(given, run.params.compute)

    try:
        return run.reuse_or_make(analysis.name, [read, analysis.revision, run.device.kind], make)
    except LeftOutError as reason:  # this is not stored, so the next run tries again
        with run.step(analysis.name):
            doubt(str(reason))
        run.left_out.add(str(analysis.switch))
        return None


analyse = step(measure, "measure {analysis.name}")


@step
def graph_tables(run: Run) -> None:
    """Store the tables of what the graph alone gives, and free it if it is in the way."""
    with run.step("graph_tables"):
        for result in run.results:
            if "text" not in result.needs:
                presented(run, result)
    graph = run.store.at_hand(run.refs["graph"])
    if graph and not triangles.leaves_room(graph, run.params.compute):
        run.store.forget(run.refs["graph"])


@step
def topic_tables(run: Run) -> None:
    """Store the model's tables."""
    with run.step("topic_tables"):
        presented(run, TOPICS)


@step
def map_topics(run: Run) -> None:
    """Store each topic's telling words, typical documents and place on the report's map."""
    with run.step("map_topics"):
        run.side_by_side(profiles_ref, typical_ref)


@step
def sum_up(run: Run) -> None:
    """Store what the report shows of the documents and of all results."""
    with run.step("sum_up"):
        run.side_by_side(overview_ref, examples_ref if run.params.text else None)


@step
def evaluate(run: Run) -> None:
    """Draft the version that the results make, with its gates' verdicts."""
    for name in {"graph", "corpus"} & set(run.refs):
        run.store.forget(run.refs[name])
    run.draft = draft(run)
