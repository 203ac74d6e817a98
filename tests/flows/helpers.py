"""Waits for other processes, and starts the command in one."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

import httpx
import psutil

LONG_LIST = [f"{number:05}{'x' * 95}" for number in range(6000)]  # 600 kB


def eventually(look):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + 300  # a machine may be very busy
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.25)
    return found


def login(home=None):
    """The user and the password of the servers under a PREFECT_HOME, as httpx takes them."""
    file = Path(home or os.environ["PREFECT_HOME"], "warploom-password")
    return tuple(file.read_text().strip().split(":"))


def post(server, route, home=None, **body):
    """The JSON that a server's REST API replies. 503 means that its database is busy: ask again."""

    def reply():
        answer = httpx.post(f"{server}/api/{route}", json=body, auth=login(home), timeout=300)
        return answer.status_code != 503 and answer

    return eventually(reply).raise_for_status().json()


@contextmanager
def started(*arguments, module="warploom", **options):
    """A command as a child process, which is ended after the block with all that it started."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    # A shell's background jobs ignore Ctrl-C, and their children inherit that.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            kill_tree(process)


@contextmanager
def serving(*arguments, **options):
    """The running command, and the JSON that it prints once it is ready."""
    with started("serve", *arguments, "--device", "cpu", "--json", **options) as process:
        yield process, json.loads("".join(takewhile("}\n".__ne__, process.stdout)) + "}")


def server_of(process):
    assert process.poll() is None, process.communicate()
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "warploom.flows.server_process" in child.cmdline():
                return child
    return None


def kill_tree(process):
    """As when a machine dies."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def named(name):
    """A filter of Prefect's REST API."""
    return {"name": {"any_": [name]}}
