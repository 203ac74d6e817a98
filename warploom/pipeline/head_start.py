"""Does what a run will first wait for, outside Python's lock, while Prefect is being imported."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from glob import has_magic

from warploom import doubts, progress
from warploom.gpu_kernels.threads import spread
from warploom.gpu_kernels.warming import EDGES, TEXT, usual_programs, warming
from warploom.params.pipeline import Pipeline
from warploom.readers import files
from warploom.readers.sources import find_sources
from warploom.storage.backend import DamageError
from warploom.storage.digests import digests_kept
from warploom.storage.disk import Disk
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store
from warploom.values.refs import Ref

log = logging.getLogger(__name__)


@contextmanager
def head_start(params: Pipeline) -> Iterator[None]:
    """Digest the inputs and the stored files and, if an input is new, start the GPU.

    It only saves time. Whatever goes wrong here, the run meets and explains in its own steps.
    """
    ended, started = threading.Event(), ExitStack()

    def heed(*_: object) -> None:
        if ended.is_set():
            raise InterruptedError

    def work() -> None:
        try:
            with doubts.muted(), progress.listening(heed):
                _prepare(params, started)
        except Exception:
            log.debug("The head start was given up.", exc_info=True)

    def is_the_runs(record: logging.LogRecord) -> bool:
        return record.thread != thread.ident

    usual_programs(kernels_for(params))
    thread = threading.Thread(target=work, name="warploom-head-start")
    notes = logging.getLogger(files.__name__)  # on what a folder holds, which the run gives too
    with digests_kept(), started:
        notes.addFilter(is_the_runs)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            notes.removeFilter(is_the_runs)


def _prepare(params: Pipeline, started: ExitStack) -> None:
    store = Store.open(params.store)
    newest = store.newest(params.name)
    if newest is None:  # the GPU need not wait for the digests
        started.enter_context(warming(params.compute, kernels_for(params)))
    has_news = _has_news(params, newest)
    if newest:
        packages = kernels_for(params) if has_news else []
        started.enter_context(warming(params.compute, packages))
    if newest and isinstance(store.backend, Disk):
        refs = [*newest.intermediates, *newest.values.values()]
        stored = sorted(store.objects.closure(refs, partial=True), key=lambda ref: ref.kind)
        # Tables come first, since the largest files are among them.
        spread(partial(_check, store), stored[::-1], step="Checking the store")


def _check(store: Store, ref: Ref) -> None:
    with suppress(DamageError):
        store.objects.check(ref)


def kernels_for(params: Pipeline) -> list[str]:
    """The packages in `gpu_kernels` that these inputs need."""
    text, edges = TEXT if params.text else (), (*EDGES, "truss") if params.edges else ()
    return [*text, *edges, "gcn", *(["cohesion"] if text and edges else [])]


def _has_news(params: Pipeline, newest: Manifest | None) -> bool:
    """Whether a source is new to the store. Only those that can be read twice are digested."""
    earlier = newest.sources if newest else []
    digests = set()
    for kind, given in params.inputs.items():
        if all(map(_can_be_read_twice, given.paths)):
            names = (source["source"] for source in earlier if source["kind"] == kind)
            for source in find_sources(given.paths, kind, names):
                if all(file.path.is_file() for file in source.files):
                    digests.add(source.digest())
    return not (earlier and digests <= {source["digest"] for source in earlier})


def _can_be_read_twice(path: str) -> bool:
    if os.path.exists(path):  # noqa: PTH110 (Path's may raise)
        return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113
    return has_magic(path) and "://" not in path
