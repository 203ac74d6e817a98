"""Takes documents in whichever form a Python caller has them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.devices import choose_devices, free_bytes
from warploom.params.inputs import TextInput
from warploom.readers.objects.frames import as_column, as_table, is_gap, is_instance, spelt
from warploom.values.arrays import on_gpu
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

if TYPE_CHECKING:
    import pyarrow as pa

_FORMS = "Give a path, a list of texts or of token lists, a data frame, or a matrix of counts."
_SURELY_FIT = 1 << 24  # tokens
_SAMPLE = 100


def files_in(documents: Any, options: TextInput) -> TextInput | None:
    """The options with their paths, if the documents are files. Commands give no `documents`."""
    if _is_paths(documents):
        return TextInput.checked({**options.model_dump(), "paths": documents})
    return options if options.paths else None


def as_documents(
    documents: Any, options: TextInput, shared: Collection[str] = ()
) -> Documents | Corpus:
    """Text and token lists as `Documents`, and what is in word ids already as a `Corpus`.

    The `shared` options may be meant for another input.
    """
    if isinstance(documents, Iterator):
        documents = list(documents)
    if files := files_in(documents, options):
        from warploom.readers.text import read_documents

        return read_documents(files)[0]
    if (table := _table(documents)) is not None:
        from warploom.readers.text import documents_from_table

        return documents_from_table(table, options)
    if misplaced := options.model_fields_set.difference(shared):
        raise InputError(
            f"{min(misplaced)} applies to files and data frames, "
            f"but the documents are of type {type(documents).__name__}.",
            hint="Leave it out. To read several files, give them as pathlib.Path.",
        )
    if isinstance(documents, Corpus):
        return documents
    return corpus_from_counts(documents) if _is_matrix(documents) else _listed(documents)


def on_host(matrix: Any) -> Any:
    """A CuPy or torch matrix, dense or sparse, as NumPy or SciPy. Anything else stays as it is."""
    from scipy import sparse

    if is_instance(matrix, "torch", "Tensor"):
        cells = matrix.detach().to_sparse_coo().coalesce().cpu()
        return sparse.coo_array((cells.values().double(), cells.indices().numpy()), cells.shape)
    on_device = on_gpu(matrix) or is_instance(matrix, "cupyx.scipy.sparse", "spmatrix")
    return matrix.get() if on_device else matrix


def corpus_from_counts(matrix: Any) -> Corpus:
    """A dense or sparse matrix with a row per document and a column per word."""
    from scipy import sparse

    if matrix.ndim != 2:
        raise InputError(f"A matrix of counts has two dimensions, not {matrix.ndim}.", _FORMS)
    matrix = on_host(matrix)
    rows = sparse.csr_array(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    values = rows.data * 1
    wrong = ~(np.isfinite(values) & (values >= 0) & (values == np.round(values)))
    if wrong.any():
        at = int(wrong.argmax())
        raise InputError(
            f"Row {np.searchsorted(rows.indptr, at, 'right') - 1}, column {rows.indices[at]} "
            f"of the matrix is {values[at]}, which is not a count.",
            hint="Give how often each word is in each document, not TF-IDF weights.",
        )
    tokens = values.sum(dtype=np.float64)
    if tokens > _SURELY_FIT and 4 * tokens > free_bytes(choose_devices("cpu")[0]):
        raise InputError(
            f"The matrix counts {tokens:,.0f} tokens, more than fit in memory.",
            hint="Check that no column holds something else, such as ids or timestamps.",
        )
    counts = values.astype(np.int64)
    offsets = np.concatenate([[0], np.cumsum(counts)])[rows.indptr]
    return Corpus.from_tokens(offsets, np.repeat(rows.indices, counts), rows.shape[1])


def _is_matrix(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return on_gpu(value) or hasattr(value, "tocsr") or is_instance(value, "torch", "Tensor")


def _is_paths(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], os.PathLike)
    prose = isinstance(value, str) and value.count(" ") > 2 and not set(value) & set("/\\*")
    if prose and not os.path.exists(value):  # noqa: PTH110 (Path's raises on an overlong name)
        raise InputError(
            f"One str is taken as a path, and there is no file {value[:60]!r}.",
            hint="To give one text, put it in a list.",
        )
    return isinstance(value, str | os.PathLike)


def _table(documents: Any) -> pa.Table | None:
    """A frame, or a list of records, as a table. A pandas index can give the ids."""
    if isinstance(documents, list | tuple) and documents and isinstance(documents[0], Mapping):
        return _records(documents)
    table = as_table(documents)
    if table is None or not is_instance(documents, "pandas", "DataFrame"):
        return table
    index = documents.index
    name = "index" if index.name is None else str(index.name)
    if name in table.column_names or np.array_equal(index, np.arange(len(index))):
        return table
    return table.append_column(name, as_column(index.to_numpy()))


def _records(records: Any) -> pa.Table:
    import pyarrow as pa

    for at, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise _misfit(at, record, "a dict")
    names = list(dict.fromkeys(name for record in records for name in record))
    columns = (np.fromiter((record.get(name) for record in records), object) for name in names)
    return pa.table(list(map(as_column, columns)), list(map(str, names)))


def _listed(documents: Any) -> Documents:
    """Texts or token lists. The keys of a dict or a pandas Series are their ids."""
    import pyarrow as pa

    if isinstance(documents, bytes) or not hasattr(documents, "__iter__"):
        raise InputError(f"Documents cannot be of type {type(documents).__name__}.", _FORMS)
    if hasattr(documents, "keys"):
        ids, content = _ids(list(documents.keys())), _content([v for _, v in documents.items()])
    else:
        content = _content(documents)
        ids = pa.array(np.arange(len(content)))
    name = "text" if pa.types.is_large_string(content.type) else "tokens"
    _warn_of_mistakes(content[:_SAMPLE].drop_null())
    return Documents(
        lambda: iter([pa.record_batch({name: content})]), lambda: pa.table({"id": ids})
    )


def _ids(keys: list[Any]) -> pa.Array:
    import pyarrow as pa

    whole = all(isinstance(key, int | np.integer) and abs(int(key)) < 2**63 for key in keys)
    return pa.array(keys, pa.int64()) if whole else pa.array(map(spelt, keys), pa.string())


def _content(documents: Any) -> pa.Array:
    """Texts, or lists of tokens, as one array. None and NaN are empty documents."""
    import pyarrow as pa

    if hasattr(documents, "__arrow_c_stream__"):
        documents = pa.chunked_array(documents)
    elif not isinstance(documents, pa.Array):
        documents = documents.tolist() if isinstance(documents, np.ndarray) else list(documents)
    with suppress(pa.ArrowException, ValueError, TypeError, OverflowError):
        return _as_strings(documents)
    # Arrow does not say which document it stumbled on, and is stricter than we need be.
    documents = documents if isinstance(documents, list) else documents.to_pylist()
    texts = isinstance(next((each for each in documents if not is_gap(each)), ""), str | bytes)
    return _as_strings([_document(at, each, texts=texts) for at, each in enumerate(documents)])


def _as_strings(documents: Any) -> pa.Array:
    import pyarrow as pa

    content = pa.array(documents, from_pandas=True) if isinstance(documents, list) else documents
    listed = hasattr(content.type, "value_field")
    kind = content.type.value_type if listed else content.type
    word_ids = listed and pa.types.is_integer(kind)
    if pa.types.is_primitive(kind) and kind != pa.null() and not word_ids:
        raise TypeError("numbers are no text")
    content = content.cast(pa.large_list(pa.large_string()) if listed else pa.large_string())
    return content.combine_chunks() if isinstance(content, pa.ChunkedArray) else content


def _document(at: int, document: Any, *, texts: bool) -> str | list[str] | None:
    if is_gap(document):
        return None
    if texts:
        if not isinstance(document, str | bytes):
            raise _misfit(at, document, "a text")
        return _text(document)
    if isinstance(document, Iterable) and not isinstance(document, str | bytes):
        document = list(document)
        if all(isinstance(word, str | bytes | int | np.integer) for word in document):
            return list(map(_text, document))
    raise _misfit(at, document, "a list of words" if at else "a text or a list of words")


def _text(value: object) -> str:
    """What UTF-8 cannot hold, such as half an emoji, only parts the words around it."""
    data = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InputError(f"{data[:60]!r} is not UTF-8.", "Decode each document first.") from None


def _misfit(at: int, document: object, expected: str) -> InputError:
    pairs = isinstance(document, list) and bool(document) and isinstance(document[0], tuple)
    hint = "For gensim's bags of words, give the token lists that they were made from."
    return InputError(
        f"Document {at} should be {expected}, but is {document!r:.60}.", hint if pairs else _FORMS
    )


def _warn_of_mistakes(first: pa.Array) -> None:
    """Paths given as texts, and texts as tokens, would make a model without complaint."""
    if hasattr(first, "flatten"):
        for document in first:  # each, since a dict of columns has its text in only one
            words = document.values[:_SAMPLE].drop_null().to_pylist()
            sentences = [word for word in words if word.count(" ") > 3]
            if len(sentences) > len(words) / 2:
                cure = "Give each document as one str, and columns as a data frame."
                doubt(f"{sentences[0]!r:.60} is taken as one word. {cure}")
                break
    elif len(first) and all(map(os.path.isfile, first[:3].to_pylist())):
        doubt(f"{first[0].as_py()!r} is taken as a text. To read files, give pathlib.Path.")
