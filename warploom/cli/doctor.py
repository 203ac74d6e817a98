"""`warploom doctor`: what this host has, and how to mend what it lacks."""

import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from warploom.cli import console
from warploom.cli.arguments import Json, StoreFlag
from warploom.errors import WarploomError
from warploom.gpu_kernels.devices import choose_devices, probe
from warploom.params.compute import ComputeParams


class Finding(NamedTuple):
    part: str
    status: Literal["ok", "absent", "broken"]  # warploom works without what is absent
    found: str
    cure: str = ""


def doctor(*, store: StoreFlag = None, json: Json = False) -> None:
    """Say what is here (GPU, driver, store, server) and how to mend what is missing.

    The exit status is 1 if something is broken, and 0 if it is only absent.
    """
    python = f"{platform.python_version()} on {choose_devices('cpu')[0].name}"
    findings = [Finding("python", "ok", python), *_gpus(), _store(store), _server()]
    if json:
        console.print_json([finding._asdict() for finding in findings])
    else:
        for part, status, found, cure in findings:
            console.say(f"{part:<7} {status:<7} {found}")
            if cure:
                console.say(f"{'':<16}{cure}")
    if broken := [finding.part for finding in findings if finding.status == "broken"]:
        raise WarploomError(f"Broken: {', '.join(broken)}.")


def _gpus() -> Iterator[Finding]:
    gpus, problem, cure = probe()
    if not gpus:
        yield Finding("gpu", "absent", f"{problem}, so work runs on the CPU", cure)
    for number, name in enumerate(gpus):
        try:
            found = _count_a_triangle(number)
        except Exception as error:  # whatever the CUDA stack raises is the finding
            reason = f"{number}: {name} cannot run a kernel: {error}"
            yield Finding("gpu", "broken", reason, "It needs CUDA 13 and driver 580 or newer.")
        else:
            yield Finding("gpu", "ok" if found == 1 else "broken", f"{number}: {name} ran a kernel")


def _count_a_triangle(gpu: int) -> int:
    from warploom.pipeline.triangles import count_edges
    from warploom.readers.objects.edges import as_edges

    triangle = as_edges([(0, 1), (1, 2), (2, 0)], {})
    return count_edges(lambda _: triangle, ComputeParams(device=(gpu,))).triangles


def _store(location: str | None) -> Finding:
    from warploom.storage.catalog import names
    from warploom.storage.store import Store

    try:
        with Store.open(location) as store:
            place, count = store.location, len(names(store.backend))
    except WarploomError as error:
        return Finding("store", "broken", error.message, error.hint)
    if "://" not in place:
        folder = Path(place).absolute()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            cure = "Mend its permissions, or name another folder with --store."
            return Finding("store", "broken", f"{nearest} is not a folder you can write to", cure)
    if not count:
        return Finding("store", "absent", f"{place} has no version", "`warploom run` makes one.")
    return Finding("store", "ok", f"{place} holds {count} pipeline{'s' * (count > 1)}")


def _server() -> Finding:
    from warploom.flows import server

    if not server.server_is_set():
        cure = "`warploom serve` starts a lasting one; PREFECT_API_URL names one that is running."
        return Finding("server", "absent", "each run starts a temporary Prefect server", cure)
    try:
        with server.set_server():
            return Finding("server", "ok", "the Prefect server that is set answers")
    except WarploomError as error:
        return Finding("server", "broken", error.message, error.hint)
