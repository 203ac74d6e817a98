"""Links a run in Prefect's UI to its version's report, where the server is warploom's own."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from uuid import UUID

import httpx
from prefect.artifacts import create_link_artifact
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from warploom.flows import logins
from warploom.tasks.artifacts import artifact_key

log = logging.getLogger(__name__)

ROUTE = "/report"


def link_report(store: str, name: str, version: str) -> None:
    """Note which version the current run gave, and show the link among its artifacts and logs."""
    api = get_current_settings().api
    if not logins.is_ours(api.auth_string.get_secret_value() if api.auth_string else ""):
        return
    note, link = _note(UUID(flow_run.id)), f"{ROUTE}/{flow_run.id}"
    with suppress(OSError, httpx.HTTPError):  # the version is safe, so this cannot fail the run
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        logins.write_privately(note, json.dumps([store, version]))
        create_link_artifact(link, "Open the report", key=artifact_key(name, "report"))
    if logins.find_token(api.url or ""):  # it has a UI
        log.info("Report: %s%s", (api.url or "").removesuffix("/api"), link)


def linked_version(run: UUID) -> tuple[str, str]:
    """The store and the REF of a run's version."""
    store, version = json.loads(_note(run).read_bytes())
    return store, version


def _note(run: UUID) -> Path:
    return get_current_settings().home / "warploom-runs" / f"{run}.json"
