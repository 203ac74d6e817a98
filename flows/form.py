"""The run form in Prefect's UI: the schema that it is drawn from, and what it sends."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect import runtime

from warploom.flows.long_lists import restored
from warploom.pipeline.file import anchored

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment

_TABS = {"files": "Files", "integer": "Number", "array": "List", "string": "Word"}
_FOLDERS = "WARPLOOM_PIPELINE_FOLDERS"


def take_paths_from(folders: Mapping[str, Path]) -> None:
    """Tell the runs that this process starts where each deployment's pipeline file is."""
    os.environ[_FOLDERS] = json.dumps({name: str(folder) for name, folder in folders.items()})


def filled_in(sent: dict[str, Any]) -> dict[str, Any]:
    """A deployed run's options, as its pipeline file would give them."""
    options: dict[str, Any] = restored(sent)
    folder = json.loads(os.environ.get(_FOLDERS, "{}")).get(runtime.deployment.name)
    return anchored(options, Path(folder)) if folder else options


def tidy_form(deployment: "RunnerDeployment") -> None:
    """An optional value becomes a field that may be left empty, not a choice of two types."""
    schema = deployment._parameter_openapi_schema  # Prefect has no public way to change it
    schema.properties["params"]["title"] = "Pipeline"
    for group in schema.definitions.values():
        for field in group.get("properties", {}).values():
            _tidy(field)


def _tidy(field: dict[str, Any]) -> None:
    choices = field.get("anyOf", [])
    values = [choice for choice in choices if choice.get("type") != "null"]
    if len(values) == 1 and values[0].get("type") not in (None, "boolean"):  # a switch has no blank
        field.pop("anyOf")
        field.pop("default", None)
        field.update(values[0])
    for choice in values:
        kind = "files" if "$ref" in choice else choice.get("type", "")
        choice["title"] = choice.get("const", _TABS.get(kind, "Set"))
