"""The secrets that open warploom's own Prefect servers, in files that only their owner reads.

The password lasts, and is for people and Prefect's workers. warploom's commands use a token that
dies with its server, so whoever takes over the port learns nothing of use from them.
"""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from prefect.settings import get_current_settings

from warploom.errors import WarploomError

_USER = "warploom:"


def new_secret() -> str:
    """A secret in the form of Prefect's authentication strings."""
    return _USER + secrets.token_urlsafe(32)


def is_ours(secret: str) -> bool:
    """Whether it is the secret of a server that warploom started."""
    return secret.startswith(_USER)


def password_file() -> Path:
    return get_current_settings().home / "warploom-password"


def chosen_password() -> str:
    """The user's own PREFECT_SERVER_API_AUTH_STRING, if there is one."""
    secret = get_current_settings().server.api.auth_string
    return secret.get_secret_value() if secret else ""


def lasting_password() -> str:
    """The password in its file, which is made at the first call."""
    file = password_file()
    with FileLock(f"{file}.lock", mode=0o600):
        if not file.exists():
            write_privately(file, new_secret() + "\n")
    if not _is_private(file) or not (password := file.read_text(errors="replace").strip()):
        raise WarploomError(
            f"The password in {file} is empty, or open to other accounts.",
            hint="Delete the file, and `warploom serve` will make a new one.",
        )
    return password


@contextmanager
def offered(address: str, token: str) -> Iterator[None]:
    """Let this user's commands find the token of the server at `address`, while the block lasts."""
    parts = urlsplit(address)
    file = _token_file(parts.hostname, parts.port)
    with FileLock(f"{file}.lock", mode=0o600):  # unlike the file, the lock ends at `kill -9`
        write_privately(file, token)
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def find_token(api_url: str) -> tuple[str, str] | None:
    """The address and token of this user's running server, if that is what the URL names.

    The address is numeric: `localhost` may lead to another account's server, on the other protocol.
    """
    with suppress(ValueError, OSError):
        parts = urlsplit(api_url)
        hosts = ["127.0.0.1", "::1"] if parts.hostname == "localhost" else [parts.hostname or ""]
        for host in hosts:
            file = _token_file(host, parts.port)
            if parts.scheme == "http" and file.exists() and _is_private(file) and _is_held(file):
                return address_of(host, parts.port or 0), file.read_text()
    return None


def address_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def write_privately(file: Path, text: str) -> None:
    """The file appears whole, and is never readable by others."""
    with NamedTemporaryFile("w", dir=file.parent, encoding="utf-8", delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(file)


def _token_file(host: str | None, port: int | None) -> Path:
    machine = socket.gethostname()  # several may share a home
    return get_current_settings().home / f"warploom-token-{machine}-{host}-{port}"


def _is_private(file: Path) -> bool:
    status = file.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def _is_held(file: Path) -> bool:
    try:
        with FileLock(f"{file}.lock", mode=0o600, timeout=0):
            return False
    except Timeout:
        return True
