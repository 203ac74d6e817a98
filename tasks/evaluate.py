"""Works out the analyses, and judges the run against its gates."""

from warploom.pipeline.drafting import draft
from warploom.pipeline.run import Run
from warploom.result import Analysis
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def analyse(run: Run, analysis: Analysis) -> Ref:
    """Make one analysis from what it says that it reads."""
    read = {name: run.refs[name] for name in analysis.reads}
    return run.reuse_or_make(
        analysis.name,
        [read, analysis.revision, run.device.kind],
        lambda: analysis.make(
            {name: run.load(ref) for name, ref in read.items()}, run.params.compute
        ),
    )


@step
def evaluate(run: Run) -> None:
    """Draft the version that the results make, with its gates' verdicts."""
    if "graph" in run.refs:
        run.store.forget(run.refs["graph"])
    run.draft = draft(run)
