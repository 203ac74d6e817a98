"""Each source's stored parts: its content and records, its tokens, or its edge rows.

A source whose content is known is not parsed again. A corpus or a graph is a merge of parts.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from warploom.doubts import doubt
from warploom.gpu_kernels.threads import spread
from warploom.params.inputs import EdgeInput, TextInput
from warploom.pipeline.run import Run
from warploom.progress import advance
from warploom.readers import edges, text
from warploom.readers.files import Kind
from warploom.readers.rows import EDGES_REVISION, TEXT_REVISION
from warploom.readers.sources import Source, first_names
from warploom.storage.store import Made
from warploom.text import scanning
from warploom.values.graph import Edges
from warploom.values.inputs import Documents, IngestReport
from warploom.values.refs import Ref

log = logging.getLogger(__name__)

Parsed = dict[str, Any]  # one source's `files` by what they hold, its `report` and its `bad_lines`

_WORTH_STORING = 256 << 10  # less text than this, compressed, is quicker to tokenise than to load


def ingest_text(run: Run, options: TextInput) -> Ref:
    """Store each source's `content` and `records`. Gives the list of the sources' files."""
    said: set[str] = set()
    edge_options, edge_sources = run.params.edges, dict[str, Source]()

    def parse(source: Source, folder: Path) -> Parsed:
        if edge_options and not edge_sources:
            edge_sources.update({each.name: each for each in run.found("edges")})
        same = edge_sources.get(source.name)
        if edge_options and same and _is_new(run, same, source, edge_options):
            (part, report), rows, doubts = text.ingest_with_edges(
                source, options, edge_options, folder, said
            )
            run.parsed_early[same.key(edge_options)] = _store_rows(run, *rows, folder), doubts
        else:
            part, report = text.ingest_text(source, options, folder, folder / "bad.jsonl", said)
        files = {name: run.store.put_file(path) for name, path in part._asdict().items()}
        return _parsed(run, files, report)

    return _ingest(run, "text", parse, TEXT_REVISION)


def ingest_edges(run: Run, options: EdgeInput) -> Ref:
    """Store each source's `rows`, and keep them in memory for the graph."""
    said: set[str] = set()

    def parse(source: Source, folder: Path) -> Parsed:
        if early := run.parsed_early.pop(source.key(options), None):
            parsed, doubts = early
            for each in doubts:
                doubt(each)
            return parsed
        part, report = edges.read_part(source, options, folder / "bad.jsonl", said)
        return _store_rows(run, part, report, folder)

    return _ingest(run, "edges", parse, EDGES_REVISION)


def content_files(run: Run, ingested: Ref) -> list[Ref]:
    return [files["content"] for files in run.load(ingested)]


def row_files(run: Run, ingested: Ref) -> list[Ref]:
    return [shard for files in run.load(ingested) for shard in files["rows"]]


def stored_documents(run: Run, ingested: Ref) -> Documents:
    return text.load_documents(_text_parts(run, ingested))


def stored_records(run: Run, ingested: Ref) -> pa.Table:
    return text.load_records(_text_parts(run, ingested), _names(run, "text"))


def stored_edges(run: Run, ingested: Ref) -> Edges:
    taken = map(run.store.take, row_files(run, ingested))
    rows = (edges.load_part(each) if isinstance(each, Path) else each for each in taken)
    return edges.join_parts(rows, _names(run, "edges"))


def stored_tokens(run: Run, ingested: Ref) -> Iterator[scanning.Part]:
    """The sources' tokens, each in a vocabulary of its own. Only those not stored are made."""
    words = run.params.words
    sources = zip(content_files(run, ingested), _text_parts(run, ingested), strict=True)
    for large, alike in groupby(
        sources, lambda each: each[1].content.stat().st_size >= _WORTH_STORING
    ):
        if not large:
            yield from scanning.scan(text.load_documents([part for _, part in alike]), words)
            continue
        for content, part in alike:
            tokenise = partial(_tokenise, run, part)
            tokens = run.store.reuse_or_make("tokens", _tokens_key(run, content), tokenise)
            yield scanning.Part(**run.store.take(tokens.ref))


def keep_tokens(run: Run, ingested: Ref) -> None:
    """Have `gc` spare the sources' tokens, also where the corpus was reused without them."""
    keys = (_tokens_key(run, content) for content in content_files(run, ingested))
    run.reusable += filter(None, (run.store.result_of("tokens", key) for key in keys))


def _names(run: Run, kind: Kind) -> str:
    return first_names(account["source"] for account in run.accounts[kind])


def _tokens_key(run: Run, content: Ref) -> list[Any]:
    return [content, run.params.words.cutting(), scanning.REVISION]


def _tokenise(run: Run, part: text.TextPart) -> dict[str, Any]:
    return scanning.merge(scanning.scan(text.load_documents([part]), run.params.words))._asdict()


def _text_parts(run: Run, ingested: Ref) -> list[text.TextPart]:
    return [
        text.TextPart(run.load(f["content"]), run.load(f["records"])) for f in run.load(ingested)
    ]


def _ingest(run: Run, kind: Kind, parse: Callable[[Source, Path], Parsed], revision: int) -> Ref:
    name, options = f"ingest_{kind}", run.params.inputs[kind]
    keys, files, accounts = [], [], []

    def parse_in_scratch(source: Source) -> Parsed:
        with run.store.scratch() as folder:
            return parse(source, folder)

    with run.step(name):
        sources = run.sources(kind)
        for done, source in enumerate(sources, start=1):
            keys.append(source.key(options))
            make = partial(parse_in_scratch, source)
            made = run.store.reuse_or_make(name, [keys[-1], revision], make)
            parsed = run.store.take(made.ref)
            for warning in made.warnings if made.reused else ():
                doubt(warning.replace(parsed["report"].source, source.name, 1))  # it may have moved
            run.reusable.append(made.ref)
            files.append(parsed["files"])
            account = asdict(replace(parsed["report"], source=source.name))
            accounts.append(
                {"kind": kind, "digest": source.digest(), "reused": made.reused, **account}
            )
            advance(f"Reading {kind}", done, len(sources))
        reused = all(account["reused"] for account in accounts)
        listed = run.record(name, keys, Made(run.store.put(files), reused))
    run.accounts[kind] = accounts
    run.release_sources(kind)
    return listed


def _is_new(run: Run, edge_source: Source, text_source: Source, options: EdgeInput) -> bool:
    """Whether these edges are in the text's own file, and have yet to be parsed."""
    known = run.store.result_of("ingest_edges", [edge_source.key(options), EDGES_REVISION])
    return not known and edge_source.digest() == text_source.digest()


def _store_rows(run: Run, part: edges.EdgePart, report: IngestReport, folder: Path) -> Parsed:
    shards = edges.shards_of(part)

    def store(at: int) -> Ref:
        edges.write_part(shards[at], path := folder / f"rows-{at}.parquet")
        run.store.remember(ref := run.store.put_file(path), shards[at])
        return ref

    return _parsed(run, {"rows": spread(store, range(len(shards)))}, report)


def _parsed(run: Run, files: dict[str, Any], report: IngestReport) -> Parsed:
    store = run.store
    skipped = store.put_file(Path(report.bad_lines)) if report.bad_lines else None
    if skipped:
        report = replace(report, bad_lines=store.objects.key(skipped))
        log.info("The skipped rows are kept in %s/%s", store.location, report.bad_lines)
    return {"files": files, "bad_lines": skipped, "report": report}
