"""Reads a pipeline file, lays flags over it, and refuses a mistake before any work starts."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from warploom.errors import InputError
from warploom.params.base import Params, explain
from warploom.params.gates import Gate, by_metric
from warploom.params.pipeline import TABLES, Pipeline, ScheduledPipeline
from warploom.pipeline.gates import check_gates
from warploom.readers.files import Kind
from warploom.readers.sources import find_sources
from warploom.storage.catalog import checked_name, name_from
from warploom.storage.secrets import without_secrets

_INPUTS: tuple[Kind, ...] = ("text", "edges")
_FILE_KEYS = (("text", "vocabulary_file"), ("words", "stop_words"), ("topics", "seed_words"))
_TOP = ""


def read_pipeline(file: Path | None, flags: Mapping[str, Any] | None = None) -> ScheduledPipeline:
    """The pipeline that a file describes. `flags` has the file's shape, and overrules it."""
    options: dict[str, Any] = {}
    if file:
        options = _parse(file)
        _check_places(options, file)
        _check_rules(options.get("gates", {}), file)
        options = anchored(options, file.absolute().parent)
    for key, value in (flags or {}).items():
        both_tables = isinstance(value, dict) and isinstance(options.get(key), dict)
        if both_tables or key not in _INPUTS or "paths" in value:  # else no such input is read
            options[key] = options[key] | value if both_tables else value
    refuse_secrets(options)
    named = "name" in options
    options.setdefault("name", name_from(file.stem if file else _first_stem(options)))
    try:
        pipeline = ScheduledPipeline.model_validate(options)
    except ValidationError as error:
        in_file = file and error.errors()[0]["loc"][:2] not in set(_keys(flags or {}))
        raise explain(error, ScheduledPipeline, str(file) if in_file else "") from None
    check_gates(pipeline, str(file or ""))
    return pipeline.with_name(checked_name(pipeline.name), given=named)


def check_inputs(pipeline: Pipeline) -> None:
    """Refuse a local path that names nothing, which would else be met only in its step."""
    for kind, files in pipeline.inputs.items():
        for path in files.paths:
            # What is there is left alone: it may be a pipe, which can be read only once.
            if "://" not in path and path != "-" and not os.path.exists(path):  # noqa: PTH110
                try:
                    find_sources([path], kind)
                except InputError as error:
                    raise InputError(f"{kind}.paths: {error.message}", error.hint) from None


def refuse_secrets(options: Mapping[str, Any]) -> None:
    """Prefect keeps and shows a run's parameters, so no address among them may hold a key."""
    for table in (options, *(value for value in options.values() if isinstance(value, dict))):
        for key in ("store", "report", "paths", "vocabulary_file", "scheduler"):
            value = table.get(key)
            for place in value if isinstance(value, list | tuple) else [value]:
                if isinstance(place, str) and (hidden := without_secrets(place)) != place:
                    raise InputError(
                        f"An address holds a login or a signature: {hidden}.",
                        hint="Take it out, and give S3's keys in AWS_ACCESS_KEY_ID and "
                        "AWS_SECRET_ACCESS_KEY.",
                    )


def _keys(flags: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    """Where the flags' values stand, such as ("name",) and ("topics", "seed")."""
    for name, value in flags.items():
        yield from ((name, key) for key in value) if isinstance(value, dict) else [(name,)]


def _check_places(options: dict[str, Any], file: Path) -> None:
    """A right key in a wrong place is the commonest mistake: a table runs on to the next one."""
    models: dict[str, type[Params]] = {**TABLES, _TOP: ScheduledPipeline}
    tables = {name: options.get(name, {}) for name in (*TABLES, "gates")}
    for name, table in {**tables, _TOP: options}.items():
        if not isinstance(table, dict):
            keys = 'paths = ["..."]' if name in _INPUTS else "its keys"
            raise InputError(
                f"{file}: {name} is a table, so it cannot be {table!r}.",
                hint=f"Write [{name}] on a line of its own, and {keys} below it.",
            )
        for key, value in table.items():
            homes = [home for home, model in models.items() if key in model.model_fields]
            if homes and name not in homes and not isinstance(value, dict):
                here = f"in [{name}]" if name else "at the top"
                there = " or ".join(f"[{home}]" for home in homes if home)
                raise InputError(
                    f"{file}: {key!r} does not belong {here}.",
                    hint=f"Move it to {there or 'the top, above the first table'}.",
                )


def _check_rules(gates: dict[str, Any], file: Path) -> None:
    """One at a time, so that a mistake is told with its gate's name."""
    for metric, limits in by_metric(gates):
        where = f"{file}, the gate on {metric}"
        if not isinstance(limits, dict):
            raise InputError(f"{where}: {limits!r} is no rule.", "Write it as in { min = 1000 }.")
        Gate.checked(limits, where)


def _parse(file: Path) -> dict[str, Any]:
    hint = "A pipeline file is TOML, in UTF-8. Give data files with --text and --edges."
    try:
        if file.suffix != ".toml" and file.stat().st_size > 1 << 20:
            raise InputError(f"{file} is not a pipeline file.", hint)
        return tomllib.loads(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the pipeline file {file}: {error.strerror}.", hint) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        fault = "is not valid TOML" if file.suffix == ".toml" else "is not a pipeline file"
        raise InputError(f"{file} {fault}: {error}.", hint) from None


def anchored(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The options, with their paths taken from the pipeline file's folder."""

    def anchor(path: object) -> object:
        if not isinstance(path, str) or "://" in path or path in ("-", ""):
            return path
        return str(folder / os.path.expanduser(path))  # noqa: PTH111 (Path's may raise)

    for table in (options.get(kind) or {} for kind in _INPUTS):
        paths = table.get("paths", [])
        paths = paths if isinstance(paths, list) else [paths]
        table["paths"] = [anchor(path) for path in paths]
    for name, key in _FILE_KEYS:
        if key in (options.get(name) or {}):
            options[name][key] = anchor(options[name][key])
    model = anchor((options.get("topics") or {}).get("embed"))
    if isinstance(model, str) and Path(model).is_dir():  # else it is a name on Hugging Face
        options["topics"]["embed"] = model
    return options | {key: anchor(options[key]) for key in ("store", "report") if key in options}


def _first_stem(options: Mapping[str, Any]) -> str:
    """`news` for news.jsonl.gz, and for news/*.txt."""
    paths = [path for kind in _INPUTS for path in options.get(kind, {}).get("paths", [])]
    first = Path(paths[0] if paths else "-")
    named = [part for part in first.absolute().parts if not set(part) & set("*?[")]
    return named[-1].lstrip(".").partition(".")[0]
