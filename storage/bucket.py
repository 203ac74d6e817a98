"""The store's files in an S3 bucket, through obstore. Settings come from the AWS_* variables."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from obstore.exceptions import AlreadyExistsError, BaseError, NotFoundError
from obstore.store import S3Store

from warploom.access import PRIVATE, Access
from warploom.errors import InputError, StoreError
from warploom.storage.backend import Listed, UnreachableError
from warploom.storage.disk import FULL, STAGING, explain
from warploom.storage.secrets import without_keys

_ADDRESS = re.compile(r"s3://([\w.-]+)(?:/+([^?#]*))?")
_FOREIGN_KEY = re.compile(r'Path "(.*)" contained empty path segment|Error parsing Path "(.*?)":')
_RETRIES = 5
_PARALLEL_READS = 32
_PART_BYTES = 32 << 20  # S3 takes 10,000 parts, so a file may have 312 GiB

HINT = (
    "Check that the bucket exists and can be reached, and check AWS_ENDPOINT_URL, AWS_REGION, "
    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
)


def endpoint() -> str | None:
    """The server's address, unless it is Amazon's."""
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    return next(filter(None, map(os.environ.get, names)), None)


class Bucket:
    """A `Backend` on any S3 server that honours conditional writes."""

    def __init__(self, address: str) -> None:
        parts = _ADDRESS.fullmatch(address.rstrip("/"))
        if not parts or {".", "..", ""} & set((parts[2] or "root").split("/")):
            raise InputError(
                "A store's address must read s3://BUCKET/FOLDER, with no keys or options in it.",
                hint="Give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            )
        self.location = parts[0]
        self._bucket, self._prefix = parts[1], parts[2]

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self.location,)  # the client holds keys, so it does not travel

    def access(self, key: str) -> Access:
        return PRIVATE  # the bucket's policy is unknown, and names other accounts than this host's

    def restrict(self, access: Access, *keys: str) -> None:
        """The bucket's own policy decides who reads it."""

    def read(self, key: str) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError, NotFoundError):
            return bytes(self._client.get(key).bytes())
        return None

    def read_many(self, keys: Sequence[str]) -> list[bytes | None]:
        with ThreadPoolExecutor(_PARALLEL_READS) as pool:
            return list(pool.map(self.read, keys))

    def exists(self, key: str) -> bool:
        with self._explained("read"), suppress(FileNotFoundError, NotFoundError):
            return bool(self._client.head(key))
        return False

    def fetch(self, key: str) -> Path | None:
        if self._copy(key).exists():
            return self._copy(key)
        with (
            self.scratch() as scratch,
            self._explained("read"),
            suppress(FileNotFoundError, NotFoundError),
        ):
            chunks = self._client.get(key).stream()
            with (scratch / "file").open("wb") as file:
                file.writelines(chunks)
            return (scratch / "file").replace(self._copy(key))
        return None

    def forget(self, key: str) -> None:
        self._copy(key).unlink(missing_ok=True)

    def close(self) -> None:
        if copies := vars(self).pop("_copies", None):
            copies.cleanup()

    def write(self, key: str, content: bytes | Path) -> None:
        with self._explained("write to"):
            self._client.put(key, content, chunk_size=_PART_BYTES, max_concurrency=4)

    def create(self, key: str, content: bytes) -> bool:
        if not self._refuses_to_replace:
            raise StoreError(
                f"The server of {self.location} ignores conditional writes, so runs could "
                "overwrite each other's versions.",
                hint="Use a server that honours If-None-Match, or a folder.",
            )
        for attempt in range(_RETRIES + 1):
            if self._put_if_absent(key, content):
                return True
            # When a reply is lost, the client tries again and is refused because of its own write.
            if (winner := self.read(key)) is not None:
                return winner == content
            # S3 also refuses while a rival's write is under way, and that one may yet fail.
            time.sleep(0.1 * 2**attempt)
        raise UnreachableError(f"{self.location}/{key} is neither there nor free.", "Try again.")

    def delete(self, *keys: str) -> None:
        with self._explained("remove from"), suppress(FileNotFoundError, NotFoundError):
            self._client.delete(keys)

    def under(self, folder: str) -> list[Listed]:
        with self._explained("list"):
            found = self._client.list(folder, chunk_size=1000).collect()
        # obstore lists the folder marker `a/` as an empty file `a`, which is not there.
        found = [f for f in found if f["size"] or self.exists(f["path"])]
        return sorted(Listed(f["path"], f["size"], f["last_modified"].timestamp()) for f in found)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        try:
            with TemporaryDirectory(prefix="warploom-") as folder:
                yield Path(folder)
        except OSError as error:
            raise explain(error, "Cannot write to the temporary folder ($TMPDIR)") from None

    def _put_if_absent(self, key: str, content: bytes) -> bool:
        with self._explained("write to"), suppress(AlreadyExistsError):
            return bool(self._client.put(key, content, mode="create"))
        return False

    @cached_property
    def _refuses_to_replace(self) -> bool:
        """Some servers take the condition and disregard it."""
        key = f"{STAGING}/{uuid4().hex}"
        self.write(key, b"")
        replaced = self._put_if_absent(key, b"")
        with suppress(StoreError):  # a writer need not have the right to delete
            self.delete(key)
        return not replaced

    @cached_property
    def _client(self) -> S3Store:
        return S3Store(
            self._bucket,
            prefix=self._prefix,
            client_options={
                "allow_http": (endpoint() or "").startswith("http://"),
                "timeout": "1h",  # it covers a whole download
                "read_timeout": "60s",
            },
            retry_config={"max_retries": _RETRIES, "retry_timeout": timedelta(minutes=3)},
        )

    @cached_property
    def _copies(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="warploom-")

    def _copy(self, key: str) -> Path:
        """A key may be longer than a file's name can be, so only its end is kept."""
        digest = sha256(key.encode()).hexdigest()
        return Path(self._copies.name, f"{digest}-{key.rpartition('/')[2][-40:]}")

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            if getattr(error, "errno", None) in FULL:
                raise  # our own disk, which `scratch` explains
            if foreign := _FOREIGN_KEY.search(str(error)):
                raise StoreError(
                    f"{self.location} cannot be listed, because of the key "
                    f"{foreign[1] or foreign[2]!r}.",
                    hint="warploom did not write that object. Move it out of the store's folder.",
                ) from None
            refused = re.search(r"status code: 4(?!08|09|29)|privileges|credentials", str(error))
            raise (StoreError if refused else UnreachableError)(
                f"Cannot {verb} {self.location}: {_reason(error)}.", HINT
            ) from None


def _reason(error: Exception) -> str:
    """The server's own code, such as NoSuchBucket; the rest of its reply may quote our keys."""
    code = re.search(r"<Code>(\w+)</Code>", str(error))
    return code[1] if code else without_keys(str(error).partition("\n")[0]).rstrip(".")
