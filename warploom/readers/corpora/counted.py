"""Corpora that are counted already (UCI, Matrix Market, LDA-C), and their vocabulary files."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import TextInput
from warploom.readers import limits
from warploom.readers.corpora.records import TEXT, generated_ids
from warploom.readers.files import File
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Copies, one_file
from warploom.readers.streams.compression import check_expansion
from warploom.readers.streams.lines import matches, whole_numbers
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables import coordinates
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy

_LDA_C = r"^\d+(\s+\d+:[-+\d.eE]+)*$"
_BATCH_TOKENS = 1 << 21
_COUNTS_HINT = "Topics need whole counts, not weights such as tf-idf."


def looks_like_lda_c(head: Head) -> bool:
    lines = [line for _, line in islice(head.content(), 50)]
    paired = sum(bool(re.match(r"\d+(\s+\d+:[\d.]|$)", line)) for line in lines)
    whole = (re.fullmatch(r"\d+(\s+\d+:[\d.]+){1,3}(\s+\d+:.*)?", line) for line in lines)
    return paired > 0.8 * len(lines) and any(whole)


def looks_like_uci(head: Head) -> bool:
    widths = [len(line.split()) for _, line in islice(head.content(), 4)]
    return widths == [1, 1, 1, 3] and coordinates.declared_size(head) is not None


class Counted:
    """Reads one corpus into batches of `id` and `words`, which are positions in `vocabulary`."""

    def __init__(self, reading: Reading[TextInput]) -> None:
        self._reading, self._ledger = reading, reading.ledger
        self._tokens = 0
        self._first_number = 0  # of the words, for a corpus that only numbers them
        self._words: list[str] | None = None
        copies, named = Copies(), reading.options.vocabulary_file
        if file := one_file(named, copies) if named else reading.file.vocabulary:
            self._words = _read_vocabulary(file, reading.options)
            self._ledger.columns["vocabulary"] = file.label
            self._ledger.note(f"words from {file.name}.")
        else:
            self._ledger.warn("found no vocabulary, so words are numbers. Give --vocabulary-file.")

    def read(self, format: str) -> tuple[list[str], Iterator[pa.RecordBatch]]:
        """The vocabulary and the documents. Without a vocabulary file, it is the numbers in use."""
        batches = self.lda_c() if format == "lda-c" else self.matrix()
        if self._words:
            return self._words, batches
        found = list(batches)
        words = pa.chunked_array([batch["words"].values for batch in found], pa.int32())
        used = words.unique().sort()
        names = [str(self._first_number + number) for number in used.to_pylist()]
        return names, (renumbered(batch, partial(pc.index_in, value_set=used)) for batch in found)

    def lda_c(self) -> Iterator[pa.RecordBatch]:
        """A line is a document: how many words it has, then word:count for each."""
        ledger, most = self._ledger, len(self._words) if self._words else limits.VOCABULARY
        for lines in self._reading.lines():
            lines = lines.filled(ledger).uncommented(ledger)
            records = lines.split()
            bad = ~matches(lines.text, _LDA_C)
            bad |= whole_numbers(records.column(0)) != records.widths - 1
            problem, hint = "expected a number, then that many word:count", "Is the file cut off?"
            records = records.refusing(bad, ledger, problem, hint)
            pairs, rows = records.tails(1)
            numbers = whole_numbers(pc.split_pattern(pairs, ":").flatten())
            words, counts = numbers[::2], numbers[1::2]
            bad = np.bincount(rows, (words < 0) | (words >= most) | (counts < 0), len(records)) > 0
            problem = f"expected whole counts, and words below the vocabulary's limit of {most:,}"
            kept = records.refusing(bad, ledger, problem, _COUNTS_HINT)
            good = ~bad[rows]
            ids = generated_ids(self._reading.file.label, kept.numbers)
            documents = (np.cumsum(~bad) - 1)[rows[good]]
            yield from self._expanded(ids, documents, words[good], counts[good])

    def matrix(self) -> Iterator[pa.RecordBatch]:
        """A line is a document, a word and a count, in any order of lines."""
        reading, size = self._reading, coordinates.declared_size(self._reading.head)
        if size is None or {"array", "symmetric"} & set(coordinates.banner(reading.head) or []):
            hint = "Write a sparse, general matrix with a row for each document."
            raise self._ledger.error("expected the numbers of documents, words and entries", hint)
        flipped = self._words is not None and len(self._words) == size.rows != size.columns
        if flipped:
            self._ledger.note("the vocabulary fits the rows, so the columns are the documents.")
        count, width = (size.columns, size.rows) if flipped else size[:2]
        self._first_number = 1
        reading.check_declared(count, "documents", size.line)
        if width > (most := len(self._words) if self._words else limits.VOCABULARY):
            problem = f"it declares {width:,} words, past the vocabulary's limit of {most:,}"
            raise self._ledger.error(problem, "Check the vocabulary file.", size.line)

        parts = [np.empty((3, 0), np.int32), *self._entries(size)]
        documents, words, counts = np.concatenate(parts, axis=1)[[int(flipped), 1 - flipped, 2]]
        del parts
        if (np.diff(documents) < 0).any():
            order = np.argsort(documents, kind="stable")
            documents, words, counts = documents[order], words[order], counts[order]
        for first in range(0, count, 1 << 16):
            numbers = np.arange(first, min(first + (1 << 16), count), dtype=np.int32)
            part = slice(*np.searchsorted(documents, np.array([first, numbers[-1] + 1], np.int32)))
            ids = from_numpy(numbers + 1).cast(TEXT)
            yield from self._expanded(ids, documents[part] - first, words[part], counts[part])

    def _entries(self, size: coordinates.Size) -> Iterator[HostArray]:
        most = np.array([[size.rows], [size.columns], [limits.DOCUMENT_TOKENS]])
        for cells, places in coordinates.entries(self._reading, size, values=True):
            entries = np.ones((3, len(places)), np.int64)  # a pattern has no counts
            entries[: len(cells)] = [whole_numbers(column) for column in cells]
            bad = ((entries < [[1], [1], [0]]) | (entries > most)).any(axis=0)
            for at in np.flatnonzero(bad):
                found = " ".join(str(column[at].as_py()) for column in cells)
                problem = "expected a row and a column of the matrix, and a count within the limit"
                self._ledger.bad(places[at], problem, found, _COUNTS_HINT)
            yield (entries[:, ~bad] - [[1], [1], [0]]).astype(np.int32)

    def _expanded(
        self, ids: pa.Array, documents: HostArray, words: HostArray, counts: HostArray
    ) -> Iterator[pa.RecordBatch]:
        """Each word as often as it was counted. `documents` rises, and indexes `ids`."""
        sizes = np.bincount(documents, counts, len(ids))
        if sizes.max(initial=0) > limits.DOCUMENT_TOKENS:
            name = ids[int(sizes.argmax())].as_py()
            problem = f"document {name} has more tokens than the limit, {limits.DOCUMENT_TOKENS:,}"
            raise self._ledger.error(problem, "Check its counts.")
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
        self._tokens += int(offsets[-1])
        check_expansion(self._ledger.file, self._tokens, self._reading.size, "tokens")
        cuts = np.unique(offsets[:-1] // _BATCH_TOKENS, return_index=True)[1]
        for start, end in pairwise([*cuts, len(ids)]):
            part = slice(*np.searchsorted(documents, [start, end]))
            tokens = from_numpy(np.repeat(words[part].astype(np.int32), counts[part]))
            bounds = from_numpy(offsets[start : end + 1] - offsets[start])
            lists = pa.LargeListArray.from_arrays(bounds, tokens)
            yield pa.record_batch({"id": ids[start:end], "words": lists})


def renumbered(batch: pa.RecordBatch, change: Callable[[pa.Array], pa.Array]) -> pa.RecordBatch:
    lists = batch["words"]
    words = pa.LargeListArray.from_arrays(lists.offsets, change(lists.values))
    return batch.set_column(1, "words", words)


def _read_vocabulary(file: File, options: TextInput) -> list[str]:
    """A word a line, or gensim's lines of id, word and frequency."""
    ledger = Ledger(file.name, options)
    reading = Reading(file, TextInput(encoding=options.encoding), ledger)
    reading.refuse_non_data()
    count = 0
    for block in reading.unaccounted():  # before any word is held
        if (count := count + block.lines) > limits.VOCABULARY:
            problem = f"the vocabulary has more words than the limit, {limits.VOCABULARY:,}"
            raise ledger.error(problem, "Drop the rarest words.")
    words = [word for lines in reading.lines() for word in lines.text.to_pylist()]
    while not words[-1]:
        words.pop()
    numbered = [re.fullmatch(r"([0-9]{1,8})\t([^\t]+)(\t\d+)?", word) for word in words]
    if numbered[1:] and all(numbered[1:]):  # the first line may count the documents
        by_id = {int(found[1]): found[2] for found in numbered if found}
        if max(by_id) - min(by_id) + 1 != len(by_id):
            raise ledger.error("the ids of the words have gaps", "Number the words in one run.")
        return [by_id[at] for at in sorted(by_id)]
    return [word or f"<{at}>" for at, word in enumerate(words)]
