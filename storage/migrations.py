"""Reads what earlier formats stored in other places than today's does."""

from typing import Any

from warploom.storage import codecs
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects


def records_of(objects: Objects, manifest: Manifest) -> Any:
    """A version's table of documents' ids and kept columns, or None. Format 1's is in its model."""
    if "records" in manifest.values:
        return objects.load(manifest.values["records"])
    model = objects.describe(manifest.values["topics"])
    return codecs.decode(model["fields"].get("records"), objects)
