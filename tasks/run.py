"""The run that the steps belong to, which keeps account of what they made and reused."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

from warploom.api.pipeline_file import refuse_secrets
from warploom.cluster.teams import home_device
from warploom.params.pipeline import Pipeline
from warploom.progress import timed
from warploom.readers.sources import Source
from warploom.storage.catalog import checked_name
from warploom.storage.manifest import Manifest
from warploom.storage.store import Made, Store, fingerprint
from warploom.values.refs import Ref


class Run:
    """One run of a pipeline. The store is first touched inside a step, where faults are retried."""

    def __init__(self, params: Pipeline) -> None:
        refuse_secrets(params.model_dump())  # the UI's form comes here without a pipeline file
        self.name = checked_name(params.name)
        self.params = params
        self.device = home_device(params.compute)
        self.made: dict[str, Made] = {}  # by step
        self.keys: dict[str, str] = {}  # by step: the fingerprint of its inputs
        self.seconds: dict[str, float] = {}
        self.found: dict[str, list[Source]] = {}  # by kind, while they are being read
        self.sources: dict[str, list[dict[str, Any]]] = {}  # by kind, as a manifest lists them
        self.parsed: dict[str, list[Ref]] = {}  # by kind: the result of reading each source
        self.draft = Manifest(self.name)  # the version to be
        self.committed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.__exit__()

    @cached_property
    def store(self) -> Store:
        return Store.open(self.params.store)

    @cached_property
    def current(self) -> Manifest | None:
        """The version that this run starts from and is compared with."""
        return self.store.current(self.name)

    def reuse_or_make(self, name: str, inputs: Sequence[Any], make: Callable[[], Any]) -> Ref:
        """The step's stored result for these inputs, else what `make` gives."""
        with timed(self.seconds, name):
            return self.record(name, inputs, self.store.reuse_or_make(name, inputs, make))

    def record(self, name: str, inputs: Sequence[Any], made: Made) -> Ref:
        """Note a step's result for the manifest."""
        self.made[name], self.keys[name] = made, fingerprint(*inputs)
        return made.ref

    def load(self, ref: Ref) -> Any:
        return self.store.load(ref)
