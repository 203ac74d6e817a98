"""Works out the analyses, and judges the run against its gates."""

from warploom.pipeline.drafting import draft
from warploom.pipeline.run import Run
from warploom.result import Analysis
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def analyse(run: Run, analysis: Analysis) -> Ref:
    """Make one analysis from what it says that it reads."""
    read = {name: run.refs.get(name) or getattr(run.params, name) for name in analysis.reads}

    def make() -> object:
        given = {name: run.load(each) if name in run.refs else each for name, each in read.items()}
        return analysis.make(given, run.params.compute)

    return run.reuse_or_make(analysis.name, [read, analysis.revision, run.device.kind], make)


@step
def evaluate(run: Run) -> None:
    """Draft the version that the results make, with its gates' verdicts."""
    if "graph" in run.refs:
        run.store.forget(run.refs["graph"])
    run.draft = draft(run)
