"""Takes deleted texts out of their sources' stored parts, so that `gc` leaves no copy of them.

The blanked part takes the first one's place as the result of reading that source. Should a later
run want such a row after all, because its deletion is gone or lies in the future, the source is
parsed again.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from warploom.pipeline import parts
from warploom.pipeline.run import Run
from warploom.storage.backend import DamageError
from warploom.text import embedding
from warploom.values.arrays import HostArray
from warploom.values.refs import Ref


def blanked_rows(run: Run) -> HostArray:
    """Among all the text sources' rows, those that are stored without their content."""
    found = [
        part.blank + start for part, start in zip(run.parts["text"], _starts(run), strict=False)
    ]
    return np.concatenate(found)


def erase(run: Run, deleted: HostArray) -> Ref:
    """Blank those of these rows that are not blank yet. Gives the sources' files after that."""
    sources, starts = list(run.load(run.refs["ingest_text"])), _starts(run)
    for at, part in enumerate(run.parts["text"]):
        own = deleted[slice(*np.searchsorted(deleted, starts[at : at + 2]))] - starts[at]
        if len(new := np.setdiff1d(own, part.blank, assume_unique=True)):
            old, sources[at] = sources[at], parts.rewritten(run, sources[at], new)
            if model := run.params.topics.embed:
                _erase_vectors(run, model, old, sources[at], new)
            parsed = run.load(part.made.ref) | {"files": sources[at], "blank": own}
            made = run.store.make_anew(*part.step, partial(dict, parsed), part.made.warnings)
            while part.made.ref in run.reusable:
                run.reusable.remove(part.made.ref)
            run.reusable.append(made.ref)
    run.refs["ingest_text"] = run.store.put(sources)
    return run.refs["ingest_text"]


def _erase_vectors(
    run: Run, model: str, old: parts.Files, new: parts.Files, rows: HostArray
) -> None:
    """Store the rewritten files' vectors from the old ones, so that nothing is embedded again."""
    starts = np.cumsum([0, *old["rows"]])
    for at in np.unique(np.searchsorted(starts, rows, "right") - 1).tolist():
        if ref := run.store.result_of(*embedding.step_of(old["content"][at], model)):
            with suppress(DamageError):
                vectors = np.array(run.store.take(ref))
                vectors[np.isin(np.arange(starts[at], starts[at + 1]), rows)] = 0
                run.store.reuse_or_make(*embedding.step_of(new["content"][at], model), vectors.copy)


def _starts(run: Run) -> HostArray:
    return np.cumsum([0, *(sum(files["rows"]) for files in run.load(run.refs["ingest_text"]))])
