"""Goes through a run's sources of one kind, and parses those whose content is not known."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from warploom.analyses.groups.together import keeping
from warploom.doubts import doubt
from warploom.params.inputs import TextInput
from warploom.pipeline.changing import check_columns
from warploom.pipeline.run import Run, StoredPart
from warploom.progress import advance
from warploom.readers.files import Kind
from warploom.readers.sources import Source, first_names
from warploom.storage.store import Made
from warploom.values.inputs import IngestReport
from warploom.values.refs import Ref

log = logging.getLogger(__name__)

Parsed = dict[str, Any]  # one source's `files` by what they hold, its `report` and its `bad_lines`


def ingest_sources(
    run: Run,
    kind: Kind,
    parse: Callable[[Source, Path], Parsed],
    inputs: Callable[[Source], list[Any]],
) -> Ref:
    """`inputs` gives what a source's rows depend on, besides its key."""
    name, options = f"ingest_{kind}", run.params.inputs[kind]
    if isinstance(options, TextInput):
        options = keeping(options, run.together_column)
    keys, files, accounts, stored = [], [], [], []

    def parse_in_scratch(source: Source) -> Parsed:
        with run.store.scratch() as folder:
            return parse(source, folder)

    with run.step(name):
        sources = run.sources(kind)
        for done, source in enumerate(sources, start=1):
            keys.append(source.key(options))
            make = partial(parse_in_scratch, source)
            step = name, [keys[-1], *inputs(source)]
            made = run.store.reuse_or_make(*step, make)
            if "blank" in (parsed := run.store.take(made.ref)) and run.unblanking:
                parsed = run.store.take((made := run.store.make_anew(*step, make)).ref)
            stored.append(StoredPart(step, made, parsed.get("blank", np.empty(0, np.int64))))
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
    run.accounts[kind], run.parts[kind] = accounts, stored
    if kind == "edges":  # the text may have to be read again: see `erasing`
        run.release_sources(kind)
    if run.accounts.keys() == run.params.inputs.keys():
        check_columns(run.params, run.accounts)
    return listed


def with_skipped_rows(run: Run, files: dict[str, Any], report: IngestReport) -> Parsed:
    store = run.store
    skipped = store.put_file(Path(report.bad_lines)) if report.bad_lines else None
    if skipped:
        report = replace(report, bad_lines=store.objects.key(skipped))
        log.info("The skipped rows are kept in %s/%s", store.location, report.bad_lines)
    return {"files": files, "bad_lines": skipped, "report": report}


def source_names(run: Run, kind: Kind) -> str:
    return first_names(account["source"] for account in run.accounts[kind])
