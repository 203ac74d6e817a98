"""Serves pipelines as Prefect deployments, each on its schedule and never twice at once."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stdout, suppress
from pathlib import Path

import psutil
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from warploom.errors import InputError, WarploomError
from warploom.flows import contact, crashes, logins, server
from warploom.flows.form import take_paths_from, tidy_form
from warploom.flows.long_lists import shortened
from warploom.flows.pipeline import pipeline
from warploom.flows.running import quieten
from warploom.params.pipeline import ScheduledPipeline

log = logging.getLogger(__name__)

SILENCE_SECONDS = 30.0  # after which the server is taken to be lost
_STOP_SECONDS = 3
_POLL_SECONDS = 3  # a run that is started in the UI should not seem to hang


def serve(
    files: Mapping[Path, ScheduledPipeline], host: str, port: int, ready: Callable[[str, str], None]
) -> None:
    """Serve until interrupted. Once runs can start, `ready` is given the UI's address.

    It is also told where the password is, if the server is ours.
    """
    quieten("WARNING")
    deployments = [deployment(each) for each in files.values()]
    take_paths_from({each.name: file.absolute().parent for file, each in files.items()})
    with ExitStack() as stack:
        if own := not server.server_is_set():
            ui = stack.enter_context(server.own_server(host, port))
            chosen = logins.chosen_password()
            password = "PREFECT_SERVER_API_AUTH_STRING" if chosen else str(logins.password_file())
        else:
            stack.enter_context(server.set_server())
            ui, password = get_current_settings().ui_url or "", ""
        crashes.watch_for_crashes()
        runner = Runner(query_seconds=_POLL_SECONDS, heartbeat_seconds=crashes.HEARTBEAT_SECONDS)
        for each in deployments:
            runner.add_deployment(each)
        link = contact.Contact.of(stack.enter_context(get_client(sync_client=True)))
        ready(ui, password)
        # The runner prints a traceback for each of its calls that failed.
        with (
            suppress(KeyboardInterrupt),
            Path(os.devnull).open("w") as nowhere,
            redirect_stdout(nowhere),
        ):
            asyncio.run(_run(runner, link, own))


async def _run(runner: Runner, link: contact.Contact, own: bool) -> None:
    watch = asyncio.create_task(_watch(link, own))
    try:
        await runner.start()
    except BaseException:
        if not link.lost:
            raise
    finally:
        watch.cancel()
    if link.lost:
        while contact.drop_unsent():
            await asyncio.sleep(0.05)
        raise WarploomError(
            "The Prefect server stopped answering.",
            hint=(f"The reason may be at the end of {server.log_file()}. " if own else "")
            + "Serve again: the steps that were finished will be reused.",
        )


async def _watch(link: contact.Contact, own: bool) -> None:
    """End the runner if our server is lost, since nothing here would bring that back."""
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        known = link.lost
        if await asyncio.to_thread(link.answers, SILENCE_SECONDS) or known:
            continue
        if own:
            break
        log.warning("The Prefect server does not answer. No run starts until it does.")
    _end_children()
    while True:  # each step of the runner's own shutdown would wait for the server
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0.1)


def _end_children() -> None:
    """End the server and any run, which gets a moment to remove its temporary files."""
    children = psutil.Process().children(recursive=True)
    for process in children:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in psutil.wait_procs(children, timeout=_STOP_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def deployment(scheduled: ScheduledPipeline) -> RunnerDeployment:
    """The pipeline's deployment, whose run form starts out filled in from its file."""
    params = scheduled.unscheduled().model_dump(mode="json", exclude_none=True)
    if "iterations" not in scheduled.topics.model_fields_set:  # then each night chooses its own
        del params["topics"]["iterations"]
    made = RunnerDeployment.from_flow(
        pipeline,
        name=scheduled.name,
        schedules=_schedules(scheduled),
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.ENQUEUE
        ),
        parameters={"params": shortened(params, keep=True)},
        tags=[crashes.TAG],
        entrypoint_type=EntrypointType.MODULE_PATH,  # a file's path would load it by a wrong name
    )
    tidy_form(made)
    return made


def _schedules(scheduled: ScheduledPipeline) -> list[Schedule]:
    cron = scheduled.schedule
    try:
        return [Cron(cron, timezone=scheduled.timezone)] if cron else []
    except ValueError:  # Prefect lacks a few of cron's extensions
        raise InputError(
            f"{scheduled.name}: Prefect cannot keep the schedule {cron!r}.",
            hint="Write it with numbers, ranges, lists and steps.",
        ) from None
