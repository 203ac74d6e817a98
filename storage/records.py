"""Small JSON files that carry the store's format number and their own checksum."""

import json
from hashlib import sha256
from typing import Any

from warploom.errors import StoreError
from warploom.storage.backend import Backend, damaged

FORMAT = 2


def seal(fields: dict[str, Any]) -> bytes:
    """A JSON object whose first line holds the SHA-256 of all the lines after it."""
    text = json.dumps({"format": FORMAT, **fields}, indent=1, allow_nan=False)
    body = f"{text}\n".partition("\n")[2].encode()
    return _first_line(body) + b"\n" + body


def unseal(backend: Backend, key: str, content: bytes) -> dict[str, Any]:
    """The fields that were sealed, once every byte is known to be as it was written."""
    try:
        fields = json.loads(content)
    except ValueError:
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("format"), int):
        raise damaged(backend, key, "is damaged: it is not a whole record")
    first_line, _, body = content.partition(b"\n")
    intact = first_line == _first_line(body)
    if fields["format"] > FORMAT and (intact or key == "format.json"):
        raise newer(f"{backend.location} has format {fields['format']}, not {FORMAT} or lower")
    if not intact:
        raise damaged(backend, key, "is damaged: its checksum does not match")
    return {name: value for name, value in fields.items() if name not in ("sha256", "format")}


def read_record(backend: Backend, key: str) -> dict[str, Any] | None:
    content = backend.read(key)
    return None if content is None else unseal(backend, key, content)


def read_records(backend: Backend, keys: list[str]) -> dict[str, dict[str, Any]]:
    """Records by key, without those that are gone."""
    contents = zip(keys, backend.read_many(keys), strict=True)
    return {key: unseal(backend, key, data) for key, data in contents if data is not None}


def newer(sign: str) -> StoreError:
    return StoreError(f"{sign}: a newer warploom wrote it.", hint="Upgrade warploom to open it.")


def _first_line(body: bytes) -> bytes:
    return f'{{"sha256": "{sha256(body).hexdigest()}",'.encode()
