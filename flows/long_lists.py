"""Keeps long lists out of a flow's parameters, which a Prefect server limits to 512 KiB or less.

One entry stands for the list. `serve` keeps the list itself in a file, where its runs find it.
"""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from prefect.settings import get_current_settings

from warploom.errors import InputError, WarploomError
from warploom.flows.logins import write_privately

_LONG_BYTES = 16 << 10
_STAND_IN = re.compile(r"\(\d+ entries, set aside as ([0-9a-f]{32})\)")


def shortened(value: Any, *, keep: bool = False) -> Any:
    """JSON data with a stand-in for each long list. With `keep`, `restored` can undo it."""
    if isinstance(value, dict):
        return {key: shortened(each, keep=keep) for key, each in value.items()}
    if not isinstance(value, list) or len(text := json.dumps(value)) <= _LONG_BYTES:
        return value
    digest = sha256(text.encode()).hexdigest()[:32]
    if keep:
        file = _file(digest)
        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_privately(file, text)
        except OSError as error:
            raise WarploomError(
                f"Cannot keep a long list in {file.parent}: {error.strerror}.",
                hint="Set PREFECT_HOME to a folder that this user may write.",
            ) from None
    return [f"({len(value)} entries, set aside as {digest})"]


def restored(value: Any) -> Any:
    """The data with each stand-in's entries in its place. Entries beside it stay."""
    if isinstance(value, dict):
        return {key: restored(each) for key, each in value.items()}
    if isinstance(value, list):
        return [entry for each in value for entry in _entries(each)]
    return value


def _entries(entry: object) -> Any:
    if not (isinstance(entry, str) and (stand_in := _STAND_IN.fullmatch(entry))):
        return [entry]
    try:
        return json.loads(_file(stand_in[1]).read_bytes())
    except (OSError, ValueError):
        raise InputError(
            f"The list {entry} cannot be read from {_file(stand_in[1])}.",
            hint="Restart `warploom serve`, which writes it, and start a new run.",
        ) from None


def _file(digest: str) -> Path:
    return get_current_settings().home / "warploom-lists" / f"{digest}.json"
