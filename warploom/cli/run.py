"""`warploom run` and `warploom demo`: the whole pipeline, once."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from cyclopts import Parameter

from warploom.access import ANYONE, Access
from warploom.cli import console
from warploom.cli.arguments import Json
from warploom.cli.options import Options, with_options
from warploom.errors import InputError, WarploomError
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.pipeline import TABLES, Pipeline
from warploom.pipeline.file import check_inputs, read_pipeline
from warploom.pipeline.gates import GatesFailedError
from warploom.pipeline.results import RESULTS
from warploom.report import markdown, terminal
from warploom.storage import outputs
from warploom.storage.store import Store

SummaryFile = Annotated[
    Path | None,
    Parameter(help="Add a Markdown summary to this file.", env_var="GITHUB_STEP_SUMMARY"),
]


def _paths(help: str) -> Parameter:
    return Parameter(help=help, consume_multiple=True, allow_leading_hyphen=False)


@with_options(Pipeline, *TABLES.values())
def run(
    file: Annotated[Path | None, Parameter(name="PIPELINE", help="A pipeline file.")] = None,
    /,
    *,
    text: Annotated[list[str] | None, _paths("Files, folders or globs of documents.")] = None,
    edges: Annotated[list[str] | None, _paths("Files, folders or globs of edges.")] = None,
    options: Options,
    summary: SummaryFile = None,
    json: Json = False,
) -> None:
    """Run the pipeline on text, edges or both, and commit a version. Flags overrule the file."""
    if not (file or text or edges):
        raise InputError("There is nothing to read.", "Give a pipeline file, --text or --edges.")
    flags = _flags(options)
    for kind, paths in (("text", text), ("edges", edges)):
        flags[kind] |= {"paths": paths} if paths else {}
    _run(file, flags, summary, json)


@with_options(
    Pipeline,
    LdaParams,
    ComputeParams,
    only=("name", "fresh", "store", *LdaParams.model_fields, *ComputeParams.model_fields),
)
def demo(*, options: Options, json: Json = False) -> None:
    """Run the pipeline on this Python's standard library: its docstrings and its imports."""
    from warploom.pipeline.demo import write_inputs

    with TemporaryDirectory(prefix="warploom-demo-") as folder:
        text, edges = write_inputs(Path(folder))
        inputs = {
            "text": {"paths": [text], "id_column": "id", "text_columns": ["text"]},
            "edges": {"paths": [edges]},
        }
        _run(None, {"name": "stdlib", **_flags(options), **inputs}, None, json)


def _flags(options: Options) -> dict[str, Any]:
    """The flags that were given, in the shape of a pipeline file."""
    return options.given(Pipeline) | {name: options.given(model) for name, model in TABLES.items()}


def _run(file: Path | None, flags: dict[str, Any], summary: Path | None, json: bool) -> None:
    given = [path for kind in ("text", "edges") for path in flags[kind].get("paths", ())]
    _check_summary(summary, map(str, [*given, *filter(None, [file])]))
    title = "The run"
    try:
        params = read_pipeline(file, flags).unscheduled()
        title, page, summary = params.name, summary, None  # so that a refused one is left alone
        _check_summary(page, (path for files in params.inputs.values() for path in files.paths))
        summary = page
        check_inputs(params)

        # The steps and Prefect are slow to import, so mistakes come first.
        from warploom.pipeline.head_start import head_start

        with head_start(params):
            with _lasting():
                from warploom.flows.pipeline import pipeline
                from warploom.flows.running import connected

            with connected():
                _show(pipeline.once(params), params, summary, json)
    except GatesFailedError as failure:
        _show(failure.summary, params, summary, json)
        raise
    except WarploomError as error:
        _append(summary, markdown.failure(title, error) + "\n")
        raise


@contextmanager
def _lasting() -> Iterator[None]:
    """The block makes a million lasting objects. Each search of them for garbage takes 0.1 s."""
    first = "prefect" not in sys.modules and gc.isenabled()
    if first:
        gc.disable()
    try:
        yield
    finally:
        if first:
            gc.freeze()
            gc.enable()


def _show(result: dict[str, Any], params: Pipeline, summary: Path | None, json: bool) -> None:
    if summary:
        access = Store.open(params.store).catalog(result["name"]).access(result["version"])
        _append(summary, markdown.page(result, RESULTS) + "\n", access)
    if json:
        return console.print_json(result)
    console.print_lines(terminal.lines(result, RESULTS))
    if result["report"]:
        report = Path(result["report"])
        with suppress(ValueError):  # it lies elsewhere
            report = report.relative_to(Path.cwd())
        console.say(f"\nReport: {report}")


def _check_summary(file: Path | None, inputs: Iterable[str]) -> None:
    """Refuse a bad path before the work. A new file is made later, when its mode is known."""
    if file and not file.is_fifo():  # whose reader would take the end of this for the end of all
        outputs.refuse_input(file, inputs)
        is_new = not os.path.exists(file)  # noqa: PTH110 (Path's may raise)
        _append(file, "")
        if is_new:
            file.resolve().unlink()


def _append(file: Path | None, text: str, access: Access = ANYONE) -> None:
    try:
        if file:
            outputs.append(file, text, access)
    except OSError as error:
        raise InputError(
            f"Cannot write the summary to {file}: {error.strerror}.", "Give --summary another file."
        ) from None
