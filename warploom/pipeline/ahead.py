"""What a later step will need, fetched on a thread of its own while earlier steps work.

It only saves time: a step that needs what failed here meets the fault itself.
"""

from contextlib import suppress

from warploom.errors import StoreError
from warploom.pipeline.run import Run
from warploom.report import page


def fetch_start(run: Run) -> None:
    """The model that training will go on from, and the code for that."""
    if run.current and "topics" in run.current.values:
        with suppress(StoreError):
            model = run.load(run.current.values["topics"])
            from warploom.topics import continuing, resuming  # noqa: F401 (SciPy is slow to import)

            resuming.load_loops(model)


def compile_report(run: Run) -> None:
    page.compile_templates()
