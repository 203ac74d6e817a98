"""Starts a run's work, most of it outside Python's lock, while Prefect is being imported."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from glob import has_magic

from warploom import doubts, progress
from warploom.gpu_kernels.threads import spread
from warploom.gpu_kernels.warming import usual_programs, warming
from warploom.params.pipeline import Pipeline
from warploom.pipeline.branches import have_room
from warploom.pipeline.documents import ingest_documents
from warploom.pipeline.edge_parts import ingest_edges
from warploom.pipeline.run import Run, kernels_for
from warploom.readers import files
from warploom.readers.sources import Source, find_sources
from warploom.storage.backend import DamageError
from warploom.storage.digests import digests_kept
from warploom.storage.disk import Disk
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store
from warploom.values.refs import Ref

log = logging.getLogger(__name__)


class _Notes(logging.Handler):
    """Not a `BufferingHandler`, which Prefect would empty when it sets up its logging."""

    def __init__(self) -> None:
        super().__init__()
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


class _Offer:
    """A run that has begun, which is taken once. After that, none may begin."""

    def __init__(self) -> None:
        self.notes = _Notes()
        self._run: Run | None = None
        self._open, self._lock = True, threading.Lock()

    def begin(self, run: Run) -> None:
        """Text goes first, since more waits for it."""
        with self._lock:
            if self._open:
                self._run = run
                run.begun.start(run.find_inputs)
                if run.params.text:
                    run.begun.start(ingest_documents, run, run.params.text)
                if run.params.edges:
                    run.begun.start(ingest_edges, run, run.params.edges)

    def take(self) -> Run | None:
        with self._lock:
            run, self._run, self._open = self._run, None, False
        return run


_offer: ContextVar[_Offer | None] = ContextVar("offer", default=None)


def run_of(params: Pipeline) -> Run:
    """The run that the head start has begun, or else a new one."""
    offer = _offer.get()
    return (offer and offer.take()) or Run(params)


def early_notes() -> list[logging.LogRecord]:
    """What has been logged since the head start began. The list goes on growing."""
    return offer.notes.records if (offer := _offer.get()) else []


@contextmanager
def head_start(params: Pipeline) -> Iterator[None]:
    """Digest the inputs and stored files. If an input is new, start the GPU and begin to ingest.

    It only saves time. Whatever goes wrong here, the run meets and explains in its own steps.
    """
    ended, started, offer = threading.Event(), ExitStack(), _Offer()

    def heed(*_: object) -> None:
        if ended.is_set():
            raise InterruptedError

    def work() -> None:
        try:
            with doubts.muted(), progress.listening(heed):
                _prepare(params, started, offer)
        except Exception:
            log.debug("The head start was given up.", exc_info=True)

    def is_the_runs(record: logging.LogRecord) -> bool:
        return record.thread != thread.ident

    usual_programs(kernels_for(params))
    thread = threading.Thread(target=work, name="warploom-head-start")
    notes = logging.getLogger(files.__name__)  # on what a folder holds, which the run gives too
    with digests_kept(), started:
        notes.addFilter(is_the_runs)
        logging.getLogger("warploom").addHandler(offer.notes)
        token = _offer.set(offer)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            if run := offer.take():  # no flow came for it
                started.enter_context(run)
            _offer.reset(token)
            thread.join()
            notes.removeFilter(is_the_runs)
            logging.getLogger("warploom").removeHandler(offer.notes)


def _prepare(params: Pipeline, started: ExitStack, offer: _Offer) -> None:
    store = Store.open(params.store)
    newest = store.newest(params.name)
    if newest is None:  # the GPU need not wait for the digests
        started.enter_context(warming(params.compute, kernels_for(params)))
    sources, are_all = _plain_sources(params, newest)
    known = {source["digest"] for source in newest.sources} if newest else set()
    has_news = not ({source.digest() for source in sources} <= known and known)
    if newest:
        packages = kernels_for(params) if has_news else []
        started.enter_context(warming(params.compute, packages))
    if has_news and are_all:
        run, found = Run(params), [file for source in sources for file in source.files]
        if have_room(found, params.compute, run.device):
            offer.begin(run)
    if newest and isinstance(store.backend, Disk):
        refs = [*newest.intermediates, *newest.values.values()]
        stored = sorted(store.objects.closure(refs, partial=True), key=lambda ref: ref.kind)
        # Tables come first, since the largest files are among them.
        spread(partial(_check, store), stored[::-1], step="Checking the store")


def _check(store: Store, ref: Ref) -> None:
    with suppress(DamageError):
        store.objects.check(ref)


def _plain_sources(params: Pipeline, newest: Manifest | None) -> tuple[list[Source], bool]:
    """The sources that can be read twice, and whether there are no others."""
    plain, are_all = [], True
    for kind, given in params.inputs.items():
        if not all(map(_can_be_read_twice, given.paths)):
            are_all = False
            continue
        earlier = newest.sources if newest else []
        names = (source["source"] for source in earlier if source["kind"] == kind)
        for source in find_sources(given.paths, kind, names):
            if all(file.path.is_file() for file in source.files):
                plain.append(source)
            else:
                are_all = False
    return plain, are_all


def _can_be_read_twice(path: str) -> bool:
    if os.path.exists(path):  # noqa: PTH110 (Path's may raise)
        return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113
    return has_magic(path) and "://" not in path
