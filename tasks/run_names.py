"""Names a flow run after its pipeline, and then its version, unless a user has named it."""

from collections.abc import Iterable
from typing import Any, cast

from coolname.data import config as word_lists
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext


def name_run(name: str) -> None:
    """Replace a name that Prefect made up."""
    run = (context := FlowRunContext.get()) and context.flow_run
    if run and _is_made_up(run.name):
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(run.id, name)


def _is_made_up(name: str) -> bool:
    """The server keeps no record of who chose a name, but draws its own from these words."""
    words, lists = name.split("-"), cast(Iterable[Any], word_lists.values())
    known = {word for each in lists for word in each.get("words", ())}
    return len(words) == 2 and known.issuperset(words)
