"""One run of a pipeline, which keeps account of what its steps made and reused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self

from warploom import doubts
from warploom.access import Access
from warploom.cluster.teams import home_device
from warploom.params.pipeline import Pipeline
from warploom.pipeline.file import refuse_secrets
from warploom.pipeline.gates import check_gates
from warploom.pipeline.naming import check_name, places_of
from warploom.pipeline.results import RESULTS
from warploom.progress import timed
from warploom.readers.files import Kind
from warploom.readers.permissions import access_of
from warploom.readers.sources import Source, SourceError, find_sources
from warploom.result import Result
from warploom.storage.catalog import checked_name
from warploom.storage.manifest import Manifest
from warploom.storage.remembering import RememberingStore
from warploom.storage.store import Made, fingerprint
from warploom.values.refs import Ref


class Run:
    """The store is first touched inside a step, where faults are retried."""

    def __init__(self, params: Pipeline) -> None:
        refuse_secrets(params.model_dump())  # the UI's form comes here without a pipeline file
        check_gates(params)
        self.name = checked_name(params.name)
        self.params = params
        self.device = home_device(params.compute)
        self.access = params.words.access  # who may read the inputs
        self.places: list[str] = []
        self.accounts: dict[str, list[dict[str, Any]]] = {}  # by kind, as a manifest lists them
        # By step:
        self.refs: dict[str, Ref] = {}
        self.keys: dict[str, str] = {}
        self.reused: dict[str, bool] = {}
        self.seconds: dict[str, float] = {}
        self.warnings: dict[str, list[str]] = {}
        self.reusable: list[Ref] = []  # whatever else the next run may reuse
        # By their key: edges that were parsed with the text, and the doubts about them.
        self.parsed_early: dict[str, tuple[dict[str, Any], list[str]]] = {}
        self.first_new_topic: int | None = None
        self.kept_rolled_back: bool | None = None  # a rolled-back model is in use; None: untried
        self.draft = Manifest(self.name)  # the version to be
        self.committed = False
        self._sources: dict[Kind, list[Source]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for kind in list(self._sources):
            self.release_sources(kind)
        if "store" in vars(self):
            self.store.__exit__()

    @cached_property
    def store(self) -> RememberingStore:
        return RememberingStore.open(self.params.store)

    @cached_property
    def current(self) -> Manifest | None:
        """The version that this run starts from and is compared with."""
        return self.store.current(self.name)

    @property
    def results(self) -> list[Result]:
        """Those that these inputs give."""
        return [result for result in RESULTS if set(result.needs) <= set(self.params.inputs)]

    def sources(self, kind: Kind) -> list[Source]:
        """The files of one kind. All are found before any is stored: they decide who may read."""
        unread = {k: files for k, files in self.params.inputs.items() if k not in self.accounts}
        for each, files in unread.items():
            if not self._unchanged(each):  # so a retry keeps what it took from a pipe
                self._sources[each] = find_sources(files.paths, each)
            self.access |= access_of(self._sources[each], files)
        if not self.accounts:
            found = [source for sources in self._sources.values() for source in sources]
            check_name(self.params, self.current, lambda: found)
            self.places = places_of(self.params, found)
        # The new version takes topics and figures from the current one.
        inherited = self.store.access(self.current) if self.current else Access()
        self.store.backend.restrict(self.access | inherited)
        return self._sources[kind]

    def found(self, kind: Kind) -> list[Source]:
        """What `sources` found of another kind, which has not been read yet."""
        return self._sources[kind]

    def release_sources(self, kind: Kind) -> None:
        """Remove the temporary copies of pipes and S3 objects."""
        for source in self._sources.pop(kind):
            source.copies.remove()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Keep the block's time, and its doubts about the inputs, under this step's name."""
        with timed(self.seconds, name), doubts.collecting() as self.warnings[name]:
            yield

    def reuse_or_make(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Ref:
        """A step's stored result for these inputs, else what `make` gives."""
        with self.step(name):
            return self.record(name, inputs, self._made(name, inputs, make))

    def substep(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Ref:
        """Likewise for a piece of a step, which `reused` does not list."""
        self.reusable.append(ref := self._made(name, inputs, make).ref)
        return ref

    def record(self, name: str, inputs: Sequence[Any], made: Made) -> Ref:
        """Note a step's result for the manifest."""
        self.refs[name], self.reused[name] = made.ref, made.reused
        self.keys[name] = fingerprint(*inputs)
        return made.ref

    def load(self, ref: Ref) -> Any:
        return self.store.load(ref)

    def start_over(self) -> None:
        """Go on from the version that is current now."""
        del self.current
        self.committed = self.kept_rolled_back = False

    def _made(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Made:
        made = self.store.reuse_or_make(name, inputs, make)
        for warning in made.warnings if made.reused else ():
            doubts.doubt(warning)
        return made

    def _unchanged(self, kind: Kind) -> bool:
        with suppress(KeyError, SourceError):
            for source in self._sources[kind]:
                source.check_unchanged()
            return True
        return False
