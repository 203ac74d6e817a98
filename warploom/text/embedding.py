"""Embeds documents with a sentence-transformers model, which the user has named."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.errors import InputError
from warploom.progress import advance
from warploom.values.arrays import HostArray
from warploom.values.execution import Device
from warploom.values.hints import unit
from warploom.values.refs import Ref

REVISION = 1  # of stored vectors

_STEP = "Embedding documents"
_BATCH = {"cpu": 32, "cuda": 256}
_BATCHES_AT_ONCE = 16  # between reports of progress
_CHARACTERS_PER_TOKEN = 16  # generous: what the model would cut off is not worth tokenising

_loaded: dict[str, Any] = {}


def step_of(content: Ref, model: str) -> tuple[str, list[Any]]:
    """The name and inputs under which a file's vectors are stored."""
    return "embed", [content, model, REVISION, *_files_of(model)]


def located(name: str) -> str:
    """A folder by its whole path, so that from elsewhere it is never taken for a name to fetch."""
    return str(Path(name).absolute()) if Path(name).is_dir() else name


def _files_of(name: str) -> list[list[Any]]:
    """What changes when a folder's model is trained further in place."""
    files = sorted(each for each in Path(name).rglob("*") if each.is_file())
    return [[each.name, each.stat().st_size, each.stat().st_mtime_ns] for each in files]


class Embedder:
    """The model is loaded, and downloaded if need be, only once there is something to embed."""

    def __init__(self, name: str, device: Device) -> None:
        if find_spec("sentence_transformers") is None:
            raise InputError(
                f"Embedding with {name} needs sentence-transformers, which is not installed.",
                hint='In the checkout, run: pip install ".[embed]"',
            )
        self._name, self._device = name, device

    def load(self) -> Any:
        """The last model stays loaded, for a program that calls `infer` again and again."""
        key = repr((self._name, self._device.kind, self._device.index, _files_of(self._name)))
        if (model := _loaded.get(key)) is None:
            _loaded.clear()
            model = _loaded[key] = self._read()
        return model

    def _read(self) -> Any:
        from sentence_transformers import SentenceTransformer  # an extra, and slow to import

        # Left to itself, it takes the first GPU if this build of torch can use one.
        index = self._device.index
        device = "cpu" if self._device.kind == "cpu" else f"cuda:{index}" if index else None
        try:
            return SentenceTransformer(self._name, device=device)
        except (OSError, ValueError) as error:
            reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise InputError(
                f"The embedding model {self._name!r} cannot be loaded: {reason}",
                hint="Give --embed a folder or a name on Hugging Face, such as all-MiniLM-L6-v2.",
            ) from None

    def __call__(self, content: pa.Array | pa.ChunkedArray) -> HostArray:
        """Unit rows of float16 for texts or lists of words. An empty document's row is 0."""
        if hasattr(content.type, "value_field"):
            space = pa.scalar(" ", pa.large_string())
            content = pc.binary_join(content.cast(pa.large_list(space.type)), space)
        model = self.load()
        longest = _CHARACTERS_PER_TOKEN * min(model.max_seq_length or 2**20, 2**20)
        content = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(content), 0, longest).fill_null(
            ""
        )
        # Equal texts are embedded once, and so get equal vectors. Batches of a length waste least.
        texts = content.unique()
        texts = texts.take(pc.array_sort_indices(pc.utf8_length(texts), "descending"))
        found: list[HostArray] = []
        batch = _BATCH[self._device.kind]
        for start in range(0, max(len(texts), 1), step := batch * _BATCHES_AT_ONCE):
            advance(_STEP, start, len(texts))
            some = texts[start : start + step].to_pylist() or [""]
            vectors = model.encode(some, batch_size=batch, show_progress_bar=False)
            found.append((unit(vectors) * np.array([[bool(x)] for x in some])).astype(np.float16))
        advance(_STEP, len(texts), len(texts))
        return np.asarray(np.concatenate(found)[np.asarray(pc.index_in(content, texts), np.int64)])
