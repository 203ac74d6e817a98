"""Tells a text file's format, and hands it to its reader."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warploom.errors import InputError
from warploom.params.inputs import TextFormat, TextInput
from warploom.readers import limits
from warploom.readers.corpora import delimited, records
from warploom.readers.corpora.columns import TextCues
from warploom.readers.corpora.counted import Counted, looks_like_lda_c, looks_like_uci, renumbered
from warploom.readers.corpora.records import TEXT
from warploom.readers.files import File
from warploom.readers.ledger import Ledger
from warploom.readers.streams.archives import Container
from warploom.readers.streams.compression import open_content
from warploom.readers.streams.reading import Reading
from warploom.readers.tables import coordinates
from warploom.readers.tables.bibliographies import STARTS, bibliography_format, open_bibliography
from warploom.readers.tables.json_records import JsonTable, looks_like_json
from warploom.readers.tables.opening import open_binary, with_partitions
from warploom.readers.tables.table import Table
from warploom.values.arrow import from_numpy

Vocabulary = dict[str, int]  # word -> its position

_LINES_AT_ONCE = 1 << 17  # the ids of a block of very short lines would take many times its size


def read_text_file(
    file: File, container: Container, options: TextInput, ledger: Ledger, vocabulary: Vocabulary
) -> Iterator[pa.RecordBatch]:
    """A file's documents. A counted corpus adds its words to the source's `vocabulary`."""
    reading, before = Reading(file, options, ledger), ledger.skipped["comment"]
    if table := open_table(reading, container):
        yield from records.table_documents(table, file.label, options, ledger)
        if (comments := ledger.skipped["comment"] - before) and options.comment is None:
            ledger.note(f"lines taken as comments: {comments:,} (--comment none overrules).")
    elif ledger.format == "json" or reading.is_empty_part():
        return
    elif options.kept or options.vertex_column:
        hint = "If it is a table, give --text-format table."
        raise ledger.error(f"it was read as {ledger.format}, which has no columns to keep", hint)
    elif ledger.format == "files":
        ledger.note("each file is a document (--text-format lines overrules).")
        yield from _read_whole(reading)
    elif ledger.format == "lines":
        ledger.note("each line is a document (--text-format files overrules).")
        for lines in (lines.filled(ledger) for lines in reading.lines(prose=True)):
            for start in range(0, len(lines), _LINES_AT_ONCE):
                some = lines[start : start + _LINES_AT_ONCE]
                ids = records.generated_ids(file.label, some.numbers)
                yield pa.record_batch({"id": ids, "text": some.text.cast(TEXT)})
    else:
        words, batches = Counted(reading).read(ledger.format)
        numbers = (vocabulary.setdefault(word, len(vocabulary)) for word in words)
        places = from_numpy(np.fromiter(numbers, np.int32, len(words)))
        yield from (renumbered(batch, places.take) for batch in batches)


def open_table(reading: Reading[TextInput], container: Container) -> Table | None:
    """The file as a table, if it is one. Either way, the ledger hears of its format."""
    file, options, ledger = reading.file, reading.options, reading.ledger
    whole = file.is_document and not (options.text_columns or options.tokens_column)
    if container != "text":
        ledger.format = container
        return open_binary(file, container, TextCues(options), options, ledger)
    if options.format == "files" or (not options.format and whole and not _is_export(reading)):
        ledger.format = "files"
        return None
    if reading.is_empty_part():
        return None
    reading.refuse_non_data()
    format = ledger.format = options.format or _format_of(reading)
    if format == "mallet":
        ledger.note("read as MALLET's id, label and text (--text-format lines overrules).")
        return delimited.MalletTable(reading)
    if format == "json":
        table = JsonTable(reading, tokens=True)
        return None if table.is_empty else with_partitions(table, file)
    if format == "table":
        return with_partitions(delimited.open_text_table(reading), file)
    return open_bibliography(reading, format) if format in STARTS else None


def _is_export(reading: Reading[TextInput]) -> bool:
    """PubMed and Web of Science call their exports .txt, and OpenAlex gives no extension."""
    with open_content(reading.file) as stream:
        start = stream.read(60).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe\r\n")
    if start.startswith((b"1. ", b"1: ")):
        return _pubmed_listings(reading) > 1
    if not reading.file.suffix and start.startswith(b'{"'):
        return True
    return start.startswith((b"PMID- ", b"TY  - ", b"PT\tAU\t", b"FN Clarivate", b"FN Thomson"))


def _pubmed_listings(reading: Reading[TextInput]) -> int:
    """How many works it lists as PubMed's Abstract and Summary do: numbered, on several lines."""
    text = "\n".join(reading.head.lines).lstrip()
    works = re.split(r"\n\n(?=\d+[.:] )", text) if text.startswith(("1. ", "1: ")) else []
    wrapped = (work for work in works if not re.match(r"\d+[.:] |$", work.partition("\n")[2]))
    return sum(bool(re.search(r"\bPMID:\s+\d", work)) for work in wrapped)


def _format_of(reading: Reading[TextInput]) -> TextFormat:
    head, suffix = reading.head, reading.file.suffix
    if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json(head):
        return "json"
    if coordinates.banner(head) is not None or suffix in (".mm", ".mtx"):
        return "matrix-market"
    if suffix == ".uci" or looks_like_uci(head):
        return "uci"
    if suffix in (".ldac", ".lda-c", ".blei") or looks_like_lda_c(head):
        return "lda-c"
    if suffix == ".mallet":
        return "mallet"
    if bibliography := None if suffix in delimited.TABLE_SUFFIXES else bibliography_format(reading):
        return bibliography
    if suffix not in delimited.TABLE_SUFFIXES and _pubmed_listings(reading):
        problem = "this is PubMed's text for people to read, in which nothing marks the abstracts"
        hint = "Export it in the format PubMed. For a document a line, give --text-format lines."
        raise reading.ledger.error(problem, hint)
    if delimited.looks_like_table(reading):
        return "table"
    return "mallet" if delimited.looks_like_mallet(head) else "lines"


def _read_whole(reading: Reading[TextInput]) -> Iterator[pa.RecordBatch]:
    options, data = reading.options, bytearray()
    try:
        if options.format is None:
            reading.refuse_non_data(may_be_empty=True)
        for block in reading.blocks():
            data += block.data
            if len(data) > limits.LINE_BYTES:
                size = limits.in_words(limits.LINE_BYTES)
                hint = "Split it, or give --text-format lines."
                raise reading.ledger.error(f"the document is past the limit of {size}", hint)
    except InputError as error:
        if options.bad_lines == "stop":
            hint = f"{error.hint} To count and skip such files, add --bad-lines skip."
            raise InputError(error.message, hint) from None
        reading.ledger.bad(None, error.message, "")
        return
    text = pa.array([data.decode().strip() or None], TEXT)
    yield pa.record_batch({"id": pa.array([reading.file.label], TEXT), "text": text})
