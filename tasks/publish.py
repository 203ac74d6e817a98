"""Commits the version, tells Prefect about it, and writes its report."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

from warploom.errors import WarploomError
from warploom.pipeline import reporting
from warploom.pipeline.results import RESULTS
from warploom.pipeline.run import Run
from warploom.report import markdown
from warploom.storage.catalog import Basis, OvertakenError
from warploom.storage.manifest import Manifest
from warploom.tasks.artifacts import create_artifacts, has_artifacts
from warploom.tasks.run_names import name_run
from warploom.tasks.step import step

log = logging.getLogger(__name__)


@step
def commit(run: Run) -> str | None:
    """Commit the run's draft, unless the newest version is the same. Gives the REF of either.

    None means that the run must train and be judged again, from the version that is current now.
    """
    run.store.wait()
    newest = run.store.newest(run.name)  # on a retry it may be ours, if only the reply was lost
    if newest and _is_same(run, newest):
        # The inputs may have been made private since, and the version's outputs follow its record.
        run.store.backend.restrict(run.access, run.store.catalog(run.name).key(newest.version))
        return newest.ref
    run.committed = True
    try:
        return run.store.commit(run.draft, Basis(run.draft.parent, run.first_new_topic)).ref
    except OvertakenError as error:
        log.info("%s Going on from its current version.", error.message)
        run.start_over()
        return None


@step
def publish(run: Run, version: str) -> dict[str, Any]:
    """Name the flow run after its version, make the artifacts and events, and give the JSON."""
    manifest = run.store.resolve(version)
    draft = run.draft
    if not manifest.passed and run.current and run.current.ref == version:
        # It failed, but the user promoted it. So it is judged against itself, and drops pass.
        manifest = replace(manifest, gates=draft.gates)
    ours = replace(manifest, reused=draft.reused, sources=draft.sources, warnings=draft.warnings)
    summary = ours.summary()
    if not run.committed:
        current = run.current.ref if run.current else version
        other = f" The current version is still {current}." if current != version else ""
        log.info("Nothing has changed since %s, so there is no new version.%s", version, other)
    try:
        name_run(version + ("" if run.committed else " (unchanged)"))
        # The run that committed an unchanged version may have been killed before it got here.
        if run.committed or not has_artifacts(manifest):
            _emit("warploom.version.committed", manifest)
            create_artifacts(run.store, manifest)
        else:
            # Without a key, it stays out of the history.
            create_markdown_artifact(markdown.page(summary, RESULTS))
    except httpx.HTTPError:  # the version is safe, so this cannot fail the run
        log.warning("%s is in the store, but the Prefect server could not be told.", version)
    if not manifest.passed:
        _emit("warploom.gates.failed", manifest)
    return summary


@step
def write_report(run: Run, version: str) -> str | None:
    """Draw the version as one HTML file. It is committed by now, so this cannot fail the run."""
    out = run.params.report
    try:
        if not (run.committed or out) and (page := reporting.report_as_it_is(run.store, version)):
            return str(page)
        return str(
            reporting.write_report(run.store, version, Path(out) if out else None, run.access)
        )
    except WarploomError as error:
        log.warning("%s `warploom report %s` draws it again.", error.message, version)
        return None


def _is_same(run: Run, newest: Manifest) -> bool:
    """A step that was damaged and made again is no reason to undo a rollback."""
    asked_again = run.was_rolled_back(newest) and newest.request == run.request
    return asked_again or newest.fingerprint == run.draft.fingerprint


def _emit(event: str, version: Manifest) -> None:
    emit_event(
        event,
        resource={
            "prefect.resource.id": f"warploom.pipeline.{version.name}",
            "prefect.resource.name": version.name,
            "warploom.passed": str(version.passed).lower(),
        },
        payload={
            "ref": version.ref,
            "version": version.version,
            "metrics": version.metrics,
            "failed": [gate for gate in version.gates if not gate["passed"]],
        },
    )
