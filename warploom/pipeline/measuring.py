"""Times every config on users' files and on generated inputs, and can go on after a stop."""

import csv
import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from warploom.autotune import profiling, training_inputs
from warploom.autotune.network import gpu_model
from warploom.autotune.selection import lda_choices
from warploom.autotune.timing_files import Timing, append_timing, read_timings, start_timings
from warploom.autotune.training_inputs import TrainingCorpus, TrainingGraph
from warploom.errors import DeviceError, InputError
from warploom.gpu_kernels.devices import choose_devices, probe
from warploom.gpu_kernels.scratch import TooLittleMemoryError
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.inputs import FileInput
from warploom.params.tuning import MeasureParams, Task
from warploom.progress import advance
from warploom.values.corpus import Corpus
from warploom.values.execution import Device
from warploom.values.graph import Edges

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    task: Task
    name: str
    configs: set[str]
    run: Callable[[Device], Timing]
    digest: str


@dataclass(frozen=True)
class Measured:
    timings: list[Timing]  # of the inputs that were asked for, resumed ones included
    resumed: int
    too_large: int
    remaining: int  # when the time ran out

    def summary(self) -> dict[str, int]:
        counts = {name: getattr(self, name) for name in ("resumed", "too_large", "remaining")}
        return {"measured": len(self.timings) - self.resumed} | counts


def measure(params: MeasureParams, path: Path | None) -> Measured:
    """Time each input that `path` lacks for this GPU, configs and content, and add it at once."""
    deadline = time.monotonic() + 60 * (params.minutes or float("inf"))
    jobs = list(_jobs(params))
    if not jobs:
        raise InputError("There is nothing to measure.", "Name graphs, or use --generated N.")
    device = _gpu(params.gpu)
    known = {}
    if path:
        start_timings(path)
        ours = (t for t in read_timings([path]) if gpu_model(t.gpu) == gpu_model(device.name))
        known = {(timing.task, timing.name): timing for timing in ours}

    timings, resumed, too_large = [], 0, 0
    for done, job in enumerate(jobs, start=1):
        timing = known.get((job.task, job.name))
        if timing and timing.digest == job.digest and job.configs <= timing.seconds.keys():
            timings.append(timing)
            resumed += 1
        elif time.monotonic() < deadline:
            try:
                timings.append(replace(job.run(device), digest=job.digest))
            except (MemoryError, TooLittleMemoryError):
                log.warning("%s does not fit in memory whole, and is left out.", job.name)
                too_large += 1
            else:
                if path:
                    append_timing(path, timings[-1])
        advance("Timing configs", done, len(jobs))
    return Measured(timings, resumed, too_large, len(jobs) - len(timings) - too_large)


def _gpu(number: int) -> Device:
    if not (found := probe()).gpus:
        raise DeviceError(f"Timing configs needs a GPU, but {found.problem}.", found.cure)
    return choose_devices([number])[0]


def _jobs(params: MeasureParams) -> Iterator[_Job]:
    listed = _read_manifest(Path(params.manifest)) if params.manifest else {}
    graphs, sizes = [], (params.smallest, params.largest)
    for entry, file, digest in _files(params.edges, "edges", listed, params.manifest):
        read = partial(_read_graph, file)
        graphs.append(TrainingGraph(entry.name, entry.family, read, entry.triangles))
        yield _graph_job(graphs[-1], digest)
    yield from map(_graph_job, training_inputs.generated_graphs(params.generated, *sizes))
    yield from map(_graph_job, training_inputs.scaled_graphs(graphs, params.scaled, *sizes))
    for entry, file, digest in _files(params.text, "text", listed, params.manifest):
        for corpus in training_inputs.settings_of(
            entry.name, entry.family, partial(_read_corpus, file)
        ):
            yield _corpus_job(corpus, digest)
    yield from map(_corpus_job, training_inputs.generated_corpora(params.corpora, *sizes))


def _graph_job(graph: TrainingGraph, digest: str = "") -> _Job:
    configs = {config.name for config in CONFIGS}
    return _Job("triangles", graph.name, configs, partial(profiling.time_graph, graph), digest)


def _corpus_job(corpus: TrainingCorpus, digest: str = "") -> _Job:
    configs = {config.name for config in lda_choices(corpus.params)}
    return _Job("lda", corpus.name, configs, partial(profiling.time_corpus, corpus), digest)


class _Entry(NamedTuple):
    name: str
    family: str
    triangles: int | None = None


def _files(
    files: FileInput,
    kind: Literal["edges", "text"],
    listed: dict[str, _Entry],
    manifest: str | None,
) -> Iterator[tuple[_Entry, Any, str]]:
    """Each file's entry, options that read it alone, and digest. Unlisted, it is its own family."""
    if not files.paths:
        return
    if "-" in files.paths:
        raise InputError("Standard input cannot be measured.", "Save it as a file first.")
    from warploom.readers.sources import find_sources

    taken = set()
    for file in (file for source in find_sources(files.paths, kind) for file in source.files):
        if manifest and Path(manifest).samefile(file.path):
            continue
        entry = listed.get(Path(Path(file.name).name.removesuffix(".gz")).stem)
        entry = entry or _Entry(file.name, file.name)
        if entry.name in taken:
            raise InputError(
                f"{manifest} lists {entry.name!r}, which fits {file.name} and another file.",
                hint="Rename one of them.",
            )
        taken.add(entry.name)
        with Path(file.path).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        yield entry, files.model_copy(update={"paths": (file.name,)}), digest


def _read_manifest(path: Path) -> dict[str, _Entry]:
    hint = "Give a CSV file with the columns name, family and, optionally, triangles."
    try:
        rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the manifest {path}: {error}.", hint) from None
    entries = {}
    for row in rows:
        name, family, count = (row.get(key) or "" for key in _Entry._fields)
        if not name or not family or (count and not count.isdecimal()):
            found = f"name {name!r}, family {family!r} and triangles {count!r}"
            raise InputError(f"{path}, line {rows.line_num}: found {found}.", hint)
        entries[name] = _Entry(name, family, int(count) if count else None)
    return entries


def _read_graph(file: Any, _xp: ModuleType) -> Edges:
    from warploom.readers.edges import read_edges

    return read_edges(file)[0]


def _read_corpus(file: Any, _xp: ModuleType) -> Corpus:
    from warploom.params.text import TokenParams
    from warploom.readers.text import read_documents
    from warploom.text.corpus import build_corpus

    return build_corpus(read_documents(file)[0], TokenParams())
