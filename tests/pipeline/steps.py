"""The flow's steps as plain functions, which need no Prefect server."""

from importlib.util import find_spec, module_from_spec

from prefect import Task

from warploom.params.pipeline import Pipeline
from warploom.pipeline.head_start import run_of


def _plain_flow():
    """A copy of the flow's module, in which each task is its function."""
    spec = find_spec("warploom.flows.pipeline")
    spec.loader.exec_module(module := module_from_spec(spec))
    vars(module).update({name: t.fn for name, t in vars(module).items() if isinstance(t, Task)})
    return module


PLAIN = _plain_flow()


def run_steps(store, name="news", **options):
    """Commit a version on the CPU, and give the finished `Run`."""
    options = {"name": name, "store": str(store), "compute": {"device": "cpu"}, **options}
    with run_of(Pipeline.checked(options)) as run:
        PLAIN.make_version(run)
    return run
