"""Lists and downloads other people's objects in an S3 bucket, under their exact keys.

The store's client, obstore, cannot name a key that holds `//` or ends in `/`. So inputs go through
botocore, with the same AWS_* variables.
"""

# mypy: disable-error-code="import-untyped"

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    NoCredentialsError,
    ParamValidationError,
    PartialCredentialsError,
)
from botocore.session import Session
from urllib3.exceptions import HTTPError

from warploom.errors import InputError, StoreError
from warploom.storage import bucket
from warploom.storage.backend import UnreachableError
from warploom.storage.secrets import without_keys

# Like the store, read nothing from ~/.aws, so that both act under one identity.
_NO_PROFILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, "", None),
    "credentials_file": (None, None, "", None),
}
_MAY_PASS = (408, 409, 429)  # and every status from 500
_BAD_SETTINGS = (NoCredentialsError, PartialCredentialsError, ParamValidationError, ValueError)


class ForbiddenError(StoreError):
    """The server answered 403."""


class Objects:
    """One bucket, to be read only."""

    def __init__(self, name: str) -> None:
        self.location, self._name = f"s3://{name}", name
        public = os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true", "on", "yes", "y")
        with self._explained("read", ""):
            self._client = Session(_NO_PROFILES).create_client(
                "s3",
                region_name=os.environ.get("AWS_REGION") or None,
                endpoint_url=bucket.endpoint(),
                config=Config(
                    connect_timeout=5,
                    retries={"mode": "standard", "max_attempts": 3},
                    signature_version=UNSIGNED if public else None,
                ),
            )

    def size(self, key: str) -> int | None:
        """An object's size, or None if there is no sign of it.

        S3 answers 403 both for a forbidden object and, to those who may not list the whole bucket,
        for a missing one. A listing tells them apart, where that is allowed.
        """
        try:
            with self._explained("read", key):
                return int(self._client.head_object(Bucket=self._name, Key=key)["ContentLength"])
        except InputError:
            return None
        except ForbiddenError:
            try:
                first, size = next(self._listing(key, PageSize=1), ("", 0))
            except ForbiddenError:
                return None
            return size if first == key else None

    def under(self, prefix: str) -> dict[str, int]:
        """The size of each object whose key starts with `prefix`."""
        return dict(self._listing(prefix))

    def download(self, key: str, path: Path) -> None:
        with self._explained("read", key), path.open("wb") as file:
            body = self._client.get_object(Bucket=self._name, Key=key)["Body"]
            shutil.copyfileobj(body, file, 1 << 20)

    def _listing(self, prefix: str, **paging: Any) -> Iterator[tuple[str, int]]:
        pages = self._client.get_paginator("list_objects_v2")
        with self._explained("list", prefix):
            for page in pages.paginate(Bucket=self._name, Prefix=prefix, PaginationConfig=paging):
                yield from ((entry["Key"], entry["Size"]) for entry in page.get("Contents", ()))

    @contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        name = f"{self.location}/{key}"
        try:
            yield
        except ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response.get("Error", {}).get("Code")  # its message may quote our keys
            problem = f"Cannot {verb} {name}: {code or status}."
            if code in ("404", "NoSuchKey"):
                raise InputError(
                    f"{name} was removed while it was being read.", "Run again."
                ) from None
            if status == 403:
                right = "s3:ListBucket" if verb == "list" else "s3:GetObject"
                hint = f"Check the path, and that the keys in AWS_ACCESS_KEY_ID have {right} on it."
                raise ForbiddenError(problem, hint) from None
            may_pass = status >= 500 or status in _MAY_PASS
            raise (UnreachableError if may_pass else StoreError)(problem, bucket.HINT) from None
        except (BotoCoreError, HTTPError, ValueError) as error:
            reason = without_keys(str(error).partition("\n")[0]).rstrip(".")
            kind = StoreError if isinstance(error, _BAD_SETTINGS) else UnreachableError
            raise kind(f"Cannot {verb} {name}: {reason}.", bucket.HINT) from None
