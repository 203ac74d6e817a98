"""Released names keep working, so each is listed in interface.txt: flags, keys and arguments.

A name leaves that list only if it was never released. `python -m tests.test_interface` prints
today's names, but for the commands' JSON keys, which need real runs: see flows/test_json_keys.py.
"""

import inspect
import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import warploom
from tests import option_tables
from warploom.cli import COMMANDS, make_app
from warploom.flows.pipeline import pipeline, pipeline_file
from warploom.flows.tuning import retrain
from warploom.params.pipeline import ScheduledPipeline
from warploom.params.tuning import Tuning

LISTED = Path(__file__).with_name("interface.txt")


def flags(app, command):
    if app.default_command:
        for argument in app.assemble_argument_collection(
            default_parameter=make_app().default_parameter
        ):
            if not argument.children and not argument.is_positional_only():
                yield from (f"{command} {name}" for name in argument.names if name.startswith("-"))
    else:
        for name in app:
            if not name.startswith("-"):
                yield from flags(app[name], f"{command} {name}")


def keys(model, path):
    for name, field in model.model_fields.items():
        yield f"{path}.{name}"
        for kind in (field.annotation, *get_args(field.annotation)):
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                yield from keys(kind, f"{path}.{name}")


def arguments():
    calls = {
        name: getattr(warploom, name)
        for name in ("count_triangles", "find_groups", "fit_topics", "load", "LDA")
    }
    for name, call in (calls | {"Corpus.from_tokens": warploom.Corpus.from_tokens}).items():
        for parameter in inspect.signature(call).parameters.values():
            if parameter.kind != parameter.VAR_KEYWORD:
                yield f"warploom.{name}({parameter.name})"


def flows():
    """Deployments and automations name these, and a prefect.yaml the module of the second."""
    for flow in (pipeline, pipeline_file, retrain):
        yield from (f"flow {flow.name}({name})" for name in inspect.signature(flow.fn).parameters)


def names():
    return {
        *flows(),
        *flags(make_app(), "warploom"),
        *keys(ScheduledPipeline, "pipeline"),
        *keys(Tuning, "tuning"),
        *(f"warploom.{name}" for name in warploom.__all__),
        *arguments(),
    }


def listed(*starts):
    return {line for line in LISTED.read_text().splitlines() if line.startswith(starts or "")}


def compare(listed, found):
    lost, added = sorted(listed - found), sorted(found - listed)
    assert not lost, f"programs rely on these: {lost}"
    assert not added, f"list these, if they are worth keeping for ever: {added}"


def manual(*pages):
    docs = LISTED.parents[1] / "docs"
    return "".join((docs / f"{page}.md").read_text(encoding="utf-8") for page in pages)


def test_no_name_is_lost_or_added_by_accident():
    compare(listed() - listed("json "), names())


def test_the_reference_has_every_command_and_python_name():
    page = manual("reference")
    assert not [name for name in (*COMMANDS, *warploom.__all__) if f"`{name}" not in page]


def test_the_reference_has_every_json_key():
    page = manual("reference")
    assert not [path for path in listed("json ") if f"`{path.rpartition('.')[2]}`" not in page]


def test_the_manual_has_every_flag():
    pages = manual(*(page.stem for page in option_tables.REFERENCE.parent.glob("*.md")))
    flags = {line.split()[-1] for line in listed("warploom ")}
    assert flags <= set(re.findall(r"--[a-z-]+", pages))


def test_the_tables_of_options_are_current():
    page = manual("reference")
    assert page == option_tables.renewed(page), "run `python -m tests.option_tables`"


if __name__ == "__main__":
    print(*sorted(names()), sep="\n")
