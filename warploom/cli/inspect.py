"""`warploom inspect`: shows what would be read from a file and why, from its start alone."""

import json as jsonlib
import logging
import shlex
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths
from warploom.cli.console import print_json, print_lines, print_table, say
from warploom.cli.options import Options, with_options
from warploom.errors import InputError
from warploom.params.base import flag_of
from warploom.params.inputs import EdgeInput, FileInput, TextInput

_MODELS: dict[str, type[FileInput]] = {"text": TextInput, "edges": EdgeInput}
_TABLES = ("table", "json", "parquet", "arrow", "xlsx")  # which may hold edges beside their text
_SEPARATORS = {"\t": "tab", " ": "space"}


@with_options(TextInput, EdgeInput)
def inspect(
    *files: Paths,
    as_: Annotated[
        Literal["text", "edges"] | None,
        Parameter(name="--as", help="Read them as this. Default: as whatever they hold."),
    ] = None,
    json: Json = False,
    options: Options,
) -> None:
    """Show a file's format, encoding, columns and first rows, and the flags that pin them down."""
    if not files:
        raise InputError("No file was given.", "Name one: warploom inspect papers.csv")
    logging.getLogger("warploom").setLevel(logging.ERROR)  # its notes are a part of the result
    readings = (each for path in files for each in _readings(path, as_, options))
    found = [each | {"flags": _flags(each)} for each in readings]
    if json:
        return print_json(found)
    for at, each in enumerate(found):
        say("\n" * bool(at) + f"{each['file']} as {each['kind']}")
        _print(each)


def _readings(path: str, kind: str | None, options: Options) -> list[dict[str, Any]]:
    """Each way in which a path is worth reading. Any file of lines passes for text."""
    from warploom.api.inspecting import glance

    shared = options.given(FileInput).keys()
    own = [each for each, model in _MODELS.items() if options.given(model).keys() - shared]
    if asked := [kind] if kind else own:
        return [glance(path, options.params(_MODELS[each])) for each in asked]
    found, fault = [], None
    try:
        found = list(filter(_holds_words, [glance(path, options.params(TextInput))]))
    except InputError as error:
        fault = error
    if found and found[0]["format"] not in _TABLES:
        return found
    try:
        edges = glance(path, options.params(EdgeInput))
    except InputError as error:
        if found:
            return found
        other = f"\nAs text: {fault}" if fault and fault.message != error.message else ""
        raise InputError(error.message, error.hint + other) from None
    return found + [edges] * (not found or "by their names" in "".join(edges["notes"]))


def _holds_words(reading: dict[str, Any]) -> bool:
    if reading["format"] in ("uci", "lda-c") or "vocabulary" in reading["columns"]:
        return True
    texts = [row.get("text") or row.get("tokens") or "" for row in reading["rows"]]
    if reading["columns"].get("text", "column").startswith("column"):
        words = sum(word.strip(".,").isalpha() for text in texts for word in text.split())
        unspaced = any(
            len(text) > 20 and text[:5].isalpha() and not text.isascii() for text in texts
        )
        return words > 4 * len(texts) or unspaced
    return any(" " in text or not text.isascii() for text in texts)


def _flags(reading: dict[str, Any]) -> str:
    words = []
    for key, value in reading["options"].items():
        flag = flag_of(_MODELS[reading["kind"]], key).name or ""
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
            continue
        for each in map(str, value if isinstance(value, list) else [value]):
            each = _SEPARATORS.get(each, each) if key == "separator" else each
            words += [f"{flag}={each}"] if each.startswith("-") else [flag, each]
    return shlex.join(words)


def _print(reading: dict[str, Any]) -> None:
    say(f"Format: {reading['format']}" + f", in {reading['encoding']}" * bool(reading["encoding"]))
    for note in reading["notes"]:
        say(f"- {note}")
    if rows := reading["rows"]:
        say()
        print_table(list(rows[0]), ([str(cell)[:70] for cell in row.values()] for row in rows))
    print_lines([f"\nFlags: {reading['flags']}\n", "In a pipeline file:", f"[{reading['kind']}]"])
    for key, value in reading["options"].items():
        say(f"{key} = {jsonlib.dumps(value, ensure_ascii=False)}")
