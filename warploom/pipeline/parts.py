"""Each text source's stored content, records and tokens. A corpus is a merge of them."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.text.room import Room
from warploom.gpu_kernels.text.texts import Weights
from warploom.gpu_kernels.threads import spread
from warploom.parallel import in_order
from warploom.params.inputs import TextInput
from warploom.pipeline.edge_parts import are_new, store_rows
from warploom.pipeline.ingesting import Parsed, ingest_sources, source_names, with_skipped_rows
from warploom.pipeline.run import Run
from warploom.readers import text
from warploom.readers.corpora.storing import TextPart, Watchers
from warploom.readers.corpora.tracking import PREFIX
from warploom.readers.rows import TEXT_REVISION
from warploom.readers.sources import Source
from warploom.storage.store import Store, fingerprint
from warploom.text import scanning, shards, token_loops
from warploom.text.corpus import corpus_from
from warploom.values.arrays import HostArray, on_gpu
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents, SourceRecords
from warploom.values.refs import Ref

_WORTH_STORING = 1 << 20  # fewer bytes of text than these are quicker to tokenise than to load

# One source's `content` and `records`, as lists of files; their `rows`; its `kind` and `weight`.
Files = dict[str, Any]


def ingest_text(run: Run, options: TextInput) -> Ref:
    """Store each new source and its tokens, in one pass. Gives the list of the sources' `Files`."""
    tokens = _Tokens(run)
    said: set[str] = set()
    edge_options, edge_sources = run.params.edges, dict[str, Source]()

    def parse(source: Source, folder: Path) -> Parsed:
        refs: dict[Path, Ref] = {}
        made: list[scanning.Part] = []
        watchers = Watchers(
            content=lambda batches: made.extend(tokens.cut_if_large(batches)),
            file=lambda path: refs.setdefault(path, run.store.put_file(path)),
        )
        if edge_options and not edge_sources:
            edge_sources.update({each.name: each for each in run.found("edges")})
        same = edge_sources.get(source.name)
        if edge_options and same and are_new(run, same, source, edge_options):
            (part, report), rows, doubts = text.ingest_with_edges(
                source, options, edge_options, folder, said, watchers
            )
            run.parsed_early[same.key(edge_options)] = store_rows(run, *rows, folder), doubts
        else:
            part, report = text.ingest_text(
                source, options, folder, folder / "bad.jsonl", said, watchers
            )
        files = part._asdict()
        files |= {name: [refs[path] for path in files[name]] for name in ("content", "records")}
        if made:
            tokens.store(files, made.pop())
        return with_skipped_rows(run, files, report)

    ingested = ingest_sources(run, "text", parse, lambda _: [TEXT_REVISION])
    if not run.reused["ingest_text"]:
        tokens.load_early(run.load(ingested))
    return ingested


def content_files(run: Run, ingested: Ref) -> list[Ref]:
    """In the order of their documents. `shards` reads them."""
    return [ref for files in run.load(ingested) for ref in files["content"]]


def stored_sources(run: Run, ingested: Ref) -> list[SourceRecords]:
    batches = text.load_record_batches(_record_parts(run, ingested), source_names(run, "text"))
    return list(map(SourceRecords, (each["source"] for each in run.accounts["text"]), batches))


def texts_at(store: Store, ingested: Ref, rows: HostArray) -> pa.Array:
    """The text, or list of words, of these rows among all the sources'. Little else is read."""
    sources = store.load(ingested)
    refs, lengths = ([x for files in sources for x in files[key]] for key in ("content", "rows"))
    return shards.rows_at(lambda at: store.load(refs[at]), lengths, rows)


def stored_corpus(run: Run, ingested: Ref, rows: HostArray | None = None) -> Corpus:
    """The corpus of all the sources' documents, or of those for which `rows` is true."""
    tokens = _Tokens(run)
    return corpus_from(tokens.of(run.load(ingested)), run.params.words, tokens.room, lambda: rows)


def keep_tokens(run: Run, ingested: Ref) -> None:
    """Have `gc` spare the sources' tokens, also where the corpus was reused without them."""
    run.meanwhile.finish()
    keys = map(_Tokens(run).key, filter(_is_large, run.load(ingested)))
    run.reusable += filter(None, (run.store.result_of("tokens", key) for key in keys))


def rewritten(run: Run, files: Files, rows: HostArray) -> Files:
    """A source without what those of its rows held. They keep their ids and their places.

    Only the files that hold them are stored anew, and nothing is tokenised again.
    """
    starts, new = np.cumsum([0, *files["rows"]]), deepcopy(files)

    def rewrite(at: int) -> None:
        own = rows[(starts[at] <= rows) & (rows < starts[at + 1])] - starts[at]
        for name in ("content", "records") if len(own) else ():
            write = partial(shards.write_blanked, run.load(files[name][at]), own, _says_nothing)
            new[name][at] = run.store.objects.add("parquet", write)

    spread(rewrite, range(len(files["rows"])))
    if _is_large(files) and files["kind"] != "words":
        tokens = _Tokens(run)
        (part,) = tokens.of([files])
        tokens.store(new, part._replace(corpus=token_loops.emptied(part.corpus, rows)))
    return new


class _Tokens:
    """Each large source's tokens, with every word, in a vocabulary of their own."""

    def __init__(self, run: Run) -> None:
        self._run, self._words = run, run.params.words
        self.room = Room(run.device, run.params.compute.memory_limit)
        self._held = 0

    def key(self, files: Files) -> list[Any]:
        return [files["content"], self._words.cutting(), scanning.REVISION]

    def cut_if_large(self, batches: Iterator[pa.RecordBatch]) -> list[scanning.Part]:
        """The tokens of a source that is being read, once it proves to be large."""
        first, weight = [], 0
        for batch in batches:
            first.append(batch)
            weight += Weights(batch.column(0)).total
            if weight >= _WORTH_STORING and batch.column_names != ["words"]:
                return [self._cut(Documents(partial(chain, first, batches)))]
        return []

    def store(self, files: Files, part: scanning.Part) -> None:
        """They stay in memory for the corpus too, unless they crowd the GPU.

        A GPU's are stored while it trains. The CPU's twin overwrites tokens, and has no idle cores.
        """
        store, key = self._run.store, self.key(files)
        self._held += part.corpus.tokens
        if not on_gpu(part.corpus.words):
            store.reuse_or_make("tokens", key, part._asdict)
            return

        def put() -> None:
            with self.room.aside():
                store.forget(store.reuse_or_make("tokens", key, part._asdict).ref)

        if self.room.holds(self._held):
            self._run.meanwhile.store(fingerprint(*key), part, put)
        else:
            put()

    def load_early(self, sources: list[Files]) -> None:
        """Bring the stored ones to the GPU while the documents are chosen, if they surely fit."""

        def load(files: Files) -> scanning.Part:
            part = self._loaded(files)
            return part._replace(corpus=self.room.settle(part.corpus, part.corpus.tokens))

        if self.room.holds(sum(files["weight"] for files in sources) // 2):
            for files in filter(_is_large, sources):
                if self._run.store.result_of("tokens", key := self.key(files)):
                    self._run.meanwhile.load(fingerprint(*key), partial(load, files))

    def of(self, sources: list[Files]) -> Iterator[scanning.Part]:
        """Only those that are not stored are made."""
        for large, alike in groupby(sources, _is_large):
            if not large:
                yield from scanning.scan(_content(self._run, list(alike)), self._words, self.room)
                continue
            for files in alike:
                yield self._taken(files)

    def _taken(self, files: Files) -> scanning.Part:
        return self._run.meanwhile.take(fingerprint(*self.key(files))) or self._loaded(files)

    def _loaded(self, files: Files) -> scanning.Part:
        made = self._run.store.reuse_or_make("tokens", self.key(files), partial(self._make, files))
        return scanning.Part(**self._run.store.take(made.ref))

    def _make(self, files: Files) -> dict[str, Any]:
        return self._cut(_content(self._run, [files]))._asdict()

    def _cut(self, documents: Documents) -> scanning.Part:
        return scanning.merge(scanning.scan(documents, self._words, self.room), self.room)


def _says_nothing(column: str) -> bool:
    return column == "id" or column.startswith(PREFIX)


def _is_large(files: Files) -> bool:
    return bool(files["rows"] and files["weight"] >= _WORTH_STORING)


def _content(run: Run, sources: list[Files]) -> Documents:
    refs = [ref for files in sources for ref in files["content"]]
    return Documents(lambda: shards.read_all(in_order(run.load, refs)))


def _record_parts(run: Run, ingested: Ref) -> list[TextPart]:
    """The sources, with only their records at hand."""
    return [
        TextPart(**files | {"content": [], "records": spread(run.load, files["records"])})
        for files in run.load(ingested)
    ]
