"""Connects to the Prefect server that is set, or starts one that lasts as long as it is needed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import get_current_settings, temporary_settings

from warploom.errors import InputError, WarploomError
from warploom.flows import logins
from warploom.flows.contact import Contact
from warploom.flows.guard import TOKEN_VARIABLE
from warploom.tasks.step import under_way

LOOPBACK = "127.0.0.1"
_START_SECONDS = 600  # the first start builds a database, perhaps on a busy machine
_STOP_SECONDS = 10


def server_is_set() -> bool:
    """Whether PREFECT_API_URL, or the active Prefect profile, names a server."""
    return bool(get_current_settings().api.url)


@contextmanager
def set_server() -> Iterator[None]:
    """Use the server that is set, or refuse in words. This user's own `serve` needs no password."""
    api = get_current_settings().api
    found = None if api.auth_string else logins.find_token(api.url or "")
    with ExitStack() as stack:
        if found:
            stack.enter_context(_using(*found, path=urlsplit(api.url or "").path))
        _check()
        yield


def _check() -> None:
    address = urlsplit(get_current_settings().api.url or "").netloc.rpartition("@")[2]
    try:
        with get_client(sync_client=True) as client:
            Contact.of(client)
            client.hello()
    except httpx.HTTPStatusError as error:
        raise WarploomError(
            f"The Prefect server at {address} answered with status {error.response.status_code}.",
            hint="Check that PREFECT_API_URL ends in /api, and that PREFECT_API_AUTH_STRING "
            "(or PREFECT_API_KEY) is the server's. `warploom serve` says where its own is.",
        ) from None
    except httpx.HTTPError:
        raise WarploomError(
            f"The Prefect server at {address} does not answer.",
            hint="Start it, or unset PREFECT_API_URL and warploom will start its own.",
        ) from None


@contextmanager
def own_server(host: str = LOOPBACK, port: int = 0, *, temporary: bool = False) -> Iterator[str]:
    """Start a server, make it Prefect's server inside the block, and give its address.

    Port 0 is any free one. A temporary server has no UI, runs no schedules, and takes this process
    alone. All keep their history in Prefect's usual database, so a run made on one shows in the UI
    of the next.
    """
    token, home = logins.new_secret(), get_current_settings().home
    with ExitStack() as stack:
        # The server is handed the socket, so no one can take the port while it starts.
        with _listen(host, port) as listener:
            bound, port = listener.getsockname()[:2]
            address = logins.address_of({"0.0.0.0": LOOPBACK, "::": "::1"}.get(bound, bound), port)
            try:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                _make_private(home)
                password = token if temporary else _password()
                secrets = {TOKEN_VARIABLE: token, "PREFECT_SERVER_API_AUTH_STRING": password}
                environment = _environment(host, port, temporary) | secrets
                process = stack.enter_context(_process(environment, listener))
                if not temporary:
                    stack.enter_context(logins.offered(address, token))
            except OSError as error:
                raise WarploomError(
                    f"Prefect's server cannot write to {home}: {error.strerror}.",
                    hint="Set PREFECT_HOME to a folder that this user may write.",
                ) from None
        with under_way("Starting Prefect"):
            _wait_for(process, address)
        with _using(address, token):
            yield address


def _password() -> str:
    return logins.chosen_password() or logins.lasting_password()


@contextmanager
def _using(address: str, token: str, path: str = "/api") -> Iterator[None]:
    """Send Prefect's calls to our server with its token, and through no proxy."""
    host = urlsplit(address).hostname
    bypass = ",".join(filter(None, [os.getenv("no_proxy") or os.getenv("NO_PROXY"), host]))
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = bypass
    # A served run gets our settings, but the variables that it inherits overrule them.
    names = ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY")
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        with temporary_settings(
            {"api.url": address + path, "api.auth_string": token, "api.key": None}
        ):
            yield
    finally:
        os.environ.update(hidden)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {str(error).partition(' (while')[0]}.",
            hint="Choose another --port. If a Prefect server is there, set PREFECT_API_URL to it.",
        ) from None


def _make_private(home: Path) -> None:
    """The database and the log quote users' files, and may have been made open to all."""
    log_file().touch(mode=0o600)
    for file in (log_file(), *home.glob("prefect.db*")):
        with suppress(FileNotFoundError):  # SQLite's side files come and go
            file.chmod(0o600)


def _environment(host: str, port: int, temporary: bool) -> dict[str, str]:
    defaults = {
        "PREFECT_SERVER_UI_API_URL": "/api",  # right under whatever name the browser used
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect lets any web page call its API, and so run code. The UI needs no such leave.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{LOOPBACK}:{port}",
        # A lease kept in memory dies with the server, and its pipeline's slot stays taken.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
        # Recording each change of a task's state by itself is most of a server's work.
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    }
    fixed = {
        "PREFECT_SERVER_API_HOST": host,
        "PREFECT_SERVER_API_PORT": str(port),
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # the process does it, under a lock
    }
    if temporary:
        fixed |= {
            "PREFECT__SERVER_EPHEMERAL": "1",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        }
    chosen = get_current_settings().to_environment_variables(exclude_unset=True)
    return {**defaults, **os.environ, **chosen, **fixed}


@contextmanager
def _process(
    environment: dict[str, str], listener: socket.socket
) -> Iterator[subprocess.Popen[bytes]]:
    with log_file().open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "warploom.flows.server_process", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            process_group=0,  # it must outlast a Ctrl-C, to record how the run ended
        )
    try:
        yield process
    finally:
        try:
            process.communicate(timeout=_STOP_SECONDS)  # closing its input tells it to stop
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _wait_for(process: subprocess.Popen[bytes], address: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{address}/api/health").is_success:
                    return
            time.sleep(0.1)
    raise WarploomError(
        "Prefect's server did not start.",
        hint=f"The reason is at the end of {log_file()}.",
    )


def log_file() -> Path:
    return get_current_settings().home / "warploom-server.log"
