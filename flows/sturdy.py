"""A flow whose work depends on neither the server's limits nor its staying up."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any

import httpx
from prefect import Flow
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext, TagsContext
from prefect.settings import get_current_settings

from warploom.flows import contact
from warploom.flows.form import filled_in
from warploom.flows.long_lists import shortened
from warploom.flows.watching import tidy_logs
from warploom.params.base import Params

Work = Callable[[Any], dict[str, Any]]

_outcome: ContextVar[Future[dict[str, Any]] | None] = ContextVar("outcome", default=None)
_withheld = ContextVar("withheld", default=False)


class SturdyFlow(Flow[..., dict[str, Any]]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """What the work gave or raised, even if the server could not be told of it."""
        outcome: Future[dict[str, Any]] = Future()
        token = _outcome.set(outcome)
        try:
            given = super().__call__(*args, **kwargs)
            if not _withheld.get():
                return given
        except httpx.HTTPError:
            if not outcome.done():
                raise
        finally:
            _outcome.reset(token)
        return outcome.result()

    def once(self, params: Params) -> dict[str, Any]:
        """Likewise, but Prefect is not given the result, which it would slowly search for futures.

        Not for a call inside another flow, whose retry would take the result from Prefect.
        """
        token = _withheld.set(True)
        try:
            return dict(self(params))
        finally:
            _withheld.reset(token)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server records of a call. The work is given the parameters themselves."""
        if all(isinstance(each, Params) for each in parameters.values()):  # FastAPI is slow to load
            plain = {name: each.model_dump(mode="json") for name, each in parameters.items()}
        else:
            plain = super().serialize_parameters(parameters)
        return dict(shortened(plain))


def sturdy_flow(**options: Any) -> Callable[[Work], SturdyFlow]:
    """Like Prefect's `flow`, for a function of one model, `params`."""

    def decorate(work: Work) -> SturdyFlow:
        model: type[Params] = work.__annotations__["params"]

        @wraps(work)
        def noted(params: Any) -> dict[str, Any]:
            server = contact.Contact.of(get_client(sync_client=True))
            _hide_failures()
            tidy_logs()
            outcome = _outcome.get() or Future()
            context = FlowRunContext.get()
            deployed = bool(context and context.flow_run and context.flow_run.deployment_id)
            if deployed:
                contact.quieten_senders()
            try:
                # A step with a tag would not start before the server had allowed it.
                with TagsContext(current_tags=set()):
                    given = filled_in(params) if deployed else params
                    checked = given if isinstance(given, model) else model.checked(given)
                    outcome.set_result(work(checked))
            except Exception as error:
                outcome.set_exception(error)
            if deployed and _outcome.get() is None:
                threading.Thread(target=_see_out, args=[server], daemon=True).start()
            result = outcome.result()
            return {} if _withheld.get() else result

        # Our own check tells a mistake as the command does.
        return SturdyFlow(noted, validate_parameters=False, **options)

    return decorate


def _hide_failures() -> None:
    """Prefect keeps a failed run's error in this folder, and the error may quote a user's file."""
    folder = get_current_settings().home / "storage"
    with suppress(OSError):  # then Prefect cannot write there either
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)


def _see_out(server: contact.Contact) -> None:
    """A deployment's process is Prefect's own, and would wait at its exit for a lost server."""
    while True:
        time.sleep(1)
        if not server.answers():
            contact.drop_unsent()
