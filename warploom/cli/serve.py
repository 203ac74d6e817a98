"""`warploom serve`: pipelines on their schedules, with the Prefect UI."""

import logging
import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli import console
from warploom.cli.arguments import Json, StoreFlag
from warploom.cli.options import Options, with_options
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.pipeline import ScheduledPipeline
from warploom.pipeline.file import check_inputs, read_pipeline
from warploom.pipeline.naming import check_name
from warploom.readers.sources import Source, find_sources
from warploom.storage.store import Store

log = logging.getLogger(__name__)


@with_options(ComputeParams)
def serve(
    *files: Annotated[Path, Parameter(name="PIPELINE", help="Pipeline files.")],
    host: Annotated[str, Parameter(help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Parameter(help="The UI's port, or 0 for any that is free.")] = 4200,
    store: StoreFlag = None,
    options: Options,
    json: Json = False,
) -> None:
    """Serve pipelines on their schedules. A Prefect server is started if none is set."""
    if not files:
        raise InputError("There is nothing to serve.", "Name a pipeline file, or several.")
    flags = {"compute": options.given(ComputeParams)} | ({"store": store} if store else {})
    pipelines = [_with_its_store(read_pipeline(file, flags)) for file in files]
    name, count = Counter(pipeline.name for pipeline in pipelines).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} of the pipelines are named {name!r}.", "Give each its own name.")
    for pipeline in pipelines:
        try:
            check_inputs(pipeline)
        except InputError as error:  # the files may be there by the time of the first run
            log.warning("%s: %s Its runs will fail while that is so.", pipeline.name, error.message)
        else:
            _check_name(pipeline)

    for pipeline in pipelines:  # runs get the stop words, not their file, so they inherit its mode
        allowed = pipeline.words.access.mode_at(Path(pipeline.store or ""))
        os.umask(os.umask(0o077) | 0o777 & ~allowed)

    from warploom.flows import serving  # Prefect is slow to import, so mistakes come first

    served = dict(zip(files, pipelines, strict=True))
    serving.serve(served, host, port, partial(_announce, pipelines, json))


def _check_name(pipeline: ScheduledPipeline) -> None:
    """Its runs will take the name as given, so a clash with other data must be found now."""

    def sources() -> list[Source]:
        inputs = pipeline.inputs.items()
        return [source for kind, files in inputs for source in find_sources(files.paths, kind)]

    if not pipeline.name_was_given:
        check_name(pipeline, Store.open(pipeline.store).current(pipeline.name), sources)


def _with_its_store(pipeline: ScheduledPipeline) -> ScheduledPipeline:
    """Settle the default now, so that the run form shows where versions go."""
    return pipeline.model_copy(update={"store": Store.open(pipeline.store).location})


def _announce(pipelines: list[ScheduledPipeline], json: bool, ui: str, password_in: str) -> None:
    login = f"Log in with the password in {password_in}" if password_in else ""
    if json:
        shown = {"name", "schedule", "timezone", "store"}
        console.print_json(
            {"ui": ui, "pipelines": [p.model_dump(include=shown) for p in pipelines]}
        )
        if login:
            log.info("%s", login)
    else:
        for each in pipelines:
            when = f'at "{each.schedule}" ({each.timezone})' if each.schedule else "on demand"
            console.say(f"Serving {each.name} {when}, into {each.store}")
        for line in filter(None, [f"Prefect's UI is at {ui}", login, "Press Ctrl-C to stop."]):
            console.say(line)
