"""One run of a pipeline, which keeps account of what its steps made and reused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from warploom import doubts
from warploom.access import Access
from warploom.analyses.groups.together import together_column
from warploom.cluster.teams import home_device
from warploom.gpu_kernels.warming import EDGES, TEXT, warming
from warploom.params.pipeline import Pipeline
from warploom.pipeline.begun import Begun
from warploom.pipeline.branches import have_room, run_branches
from warploom.pipeline.file import refuse_secrets
from warploom.pipeline.gates import check_gates
from warploom.pipeline.meanwhile import Meanwhile
from warploom.pipeline.naming import check_name, places_of
from warploom.pipeline.results import RESULTS
from warploom.progress import timed
from warploom.readers.files import Kind
from warploom.readers.permissions import access_of
from warploom.readers.sources import Source, SourceError, cut_alike, find_sources
from warploom.result import Analysis, Result
from warploom.storage.catalog import checked_name
from warploom.storage.manifest import Manifest
from warploom.storage.remembering import RememberingStore
from warploom.storage.store import Made, fingerprint
from warploom.values.arrays import HostArray
from warploom.values.refs import Ref


def kernels_for(params: Pipeline) -> list[str]:
    """The packages in `gpu_kernels` that these inputs need."""
    text, edges = TEXT if params.text else (), (*EDGES, "truss") if params.edges else ()
    return [*text, *edges, "gcn", *(["cohesion"] if text and edges else [])]


class StoredPart(NamedTuple):
    step: tuple[str, list[Any]]  # that made it: its name and inputs
    made: Made
    blank: HostArray  # the rows whose content was erased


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
        self.linked: list[str] = []  # the names of the text sources that are edges too
        self.parts: dict[Kind, list[StoredPart]] = {}  # one for each source
        self.unblanking = False  # sources that are stored without their deleted rows are read anew
        self.begun, self.meanwhile = Begun(), Meanwhile()
        self.first_new_topic: int | None = None
        self.draft = Manifest(self.name)  # the version to be
        self.committed = False
        self.together_column: str | None = None  # if the documents' own cells make the edges
        self.left_out: set[str] = set()  # the switches of results that could not be made
        self.shares_files = False  # a file is both text and edges
        self.works_ahead = False  # there is room for it, and something is new
        self._has_room = False
        self._started = ExitStack()
        self._source_keys: dict[Kind, list[str]] = {}
        self._sources: dict[Kind, list[Source]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.begun.close()
        self.meanwhile.close()
        self._started.close()
        for kind in list(self._sources):
            self.release_sources(kind)
        if "store" in vars(self):
            self.store.__exit__(*failure)

    @cached_property
    def store(self) -> RememberingStore:
        return RememberingStore.open(self.params.store)

    @cached_property
    def current(self) -> Manifest | None:
        """The version that this run starts from and is compared with."""
        return self.store.current(self.name)

    @property
    def results(self) -> list[Result]:
        """Those that these inputs and options give."""
        return [
            result
            for result in RESULTS
            if set(result.needs) <= set(self.params.inputs)
            and (not result.switch or getattr(self.params, result.switch))
            and result.switch not in self.left_out
        ]

    @property
    def analyses(self) -> list[Analysis]:
        return [result for result in self.results if isinstance(result, Analysis)]

    @property
    def trains_on_links(self) -> bool:
        """Whether training must wait for the graph."""
        return self.params.topics.use_links

    @property
    def request(self) -> str:
        """A digest of the sources and options, which is known before any step has worked."""
        params = self.params
        places = {"name", "store", "report", "compute", *params.inputs}
        options = params.model_dump(mode="json", exclude=places, exclude_defaults=True)
        facts = [params.timing, self.device.kind, version("warploom")]
        return fingerprint(self._source_keys, options, *facts)

    def was_rolled_back(self, newest: Manifest) -> bool:
        """Whether the user has promoted an earlier version than the one that `newest` followed."""
        current = self.current
        return current is not None and current.version not in (newest.version, newest.parent)

    def find_inputs(self) -> None:
        """Find the files of every kind, and see what follows from them for the whole run."""
        for kind in self.params.inputs:
            self._find(kind)
        self._key_sources(*self._sources)
        found = [source for sources in self._sources.values() for source in sources]
        check_name(self.params, self.current, lambda: found)
        self.places = places_of(self.params, found)
        both = len(self._sources) == 2
        self.shares_files = both and len({each.real_names for each in found}) < len(found)
        self.together_column = together_column(self.params, self._sources)
        files = [file for source in found for file in source.files]
        self._has_room = have_room(files, self.params.compute, self.device)
        newest = self.store.newest(self.name)
        is_new = not (newest and newest.request == self.request)
        self.works_ahead = self._has_room and is_new
        if is_new and self.device.kind == "cuda":  # a served run has had no head start
            self._started.enter_context(warming(self.params.compute, kernels_for(self.params)))
        self._restrict()
        if self.current:
            self.store.expect(self.current)

    def sources(self, kind: Kind) -> list[Source]:
        """The files of one kind, which are found again if one has changed."""
        # Each kind's own step sees to its changes, but shared files are read for both as text.
        kinds = {kind, *self._sources} if self.shares_files and kind == "text" else {kind}
        if changed := [each for each in kinds if self._find(each)]:
            self._key_sources(*changed)
            self._restrict()
        return self._sources[kind]

    def found(self, kind: Kind) -> list[Source]:
        """The sources of another kind that have not been read yet."""
        return self._sources.get(kind, []) if self.shares_files else []

    def side_by_side(self, *branches: Callable[[Self], object] | None) -> None:
        """Run those branches that there are: at once if there is room, and else in turn."""
        run_branches([partial(each, self) for each in branches if each], at_once=self._has_room)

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

    def derive(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Ref:
        """Likewise for a value that is quicker to make than to load: only its key is stored.

        It is made now if no run has made it before, and else when a later step loads it. So
        `make` must give the same value each time.
        """
        made: list[Any] = []

        def first() -> dict[str, str]:
            made.append(make())
            return {"derived": name, "key": fingerprint(*inputs)}

        def again() -> Any:
            with timed(self.seconds, name), doubts.muted():  # the step has told them
                return make()

        ref = self.reuse_or_make(name, ["derived", *inputs], first)
        self.store.forget(ref)
        self.store.remake_with(ref, again)
        if made:
            self.store.remember(ref, made.pop())
        return ref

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
        self.refs.pop("topics", None)
        self.committed = False

    def _made(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Made:
        made = self.store.reuse_or_make(name, inputs, make)
        for warning in made.warnings if made.reused else ():
            doubts.doubt(warning)
        return made

    def _find(self, kind: Kind) -> bool:
        if self._unchanged(kind):  # so a retry keeps what it took from a pipe
            return False
        files, current = self.params.inputs[kind], self.current
        earlier = [s["source"] for s in current.sources if s["kind"] == kind] if current else []
        self._sources[kind] = find_sources(files.paths, kind, earlier)
        self.access |= access_of(self._sources[kind], files)
        return True

    def _key_sources(self, *kinds: Kind) -> None:
        """Once all are found, since where a source ends may depend on the other kind's."""
        if len(self._sources) == 2:
            both = cut_alike(self._sources["text"], self._sources["edges"])
            self._sources["text"], self._sources["edges"] = both
        for kind in kinds:
            options = self.params.inputs[kind]
            self._source_keys[kind] = [source.key(options) for source in self._sources[kind]]

    def _restrict(self) -> None:
        # The new version takes topics and figures from the current one.
        inherited = self.store.access(self.current) if self.current else Access()
        self.store.backend.restrict(self.access | inherited)

    def _unchanged(self, kind: Kind) -> bool:
        with suppress(KeyError, SourceError):
            for source in self._sources[kind]:
                source.check_unchanged()
            return True
        return False
