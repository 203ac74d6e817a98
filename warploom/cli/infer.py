"""`warploom infer`: applies a stored model to new documents."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths, StoreFlag, text_files
from warploom.cli.console import print_json, say
from warploom.cli.options import Options, with_options
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.report.formatting import counted, percent


@with_options(TextInput)
def infer(
    ref: Annotated[str, Parameter(help="NAME, NAME@3, NAME@ALIAS, or a folder that --out wrote.")],
    /,
    *text: Paths,
    out: Annotated[Path, Parameter(help="The Parquet file to write, with a row per document.")],
    store: StoreFlag = None,
    device: Annotated[str, Parameter(help="auto, cpu, cuda, or a GPU's number.")] = "auto",
    json: Json = False,
    options: Options,
) -> None:
    """Apply a topic model to new documents, with the tokeniser that it was trained with."""
    from warploom.api.inferring import write_inferred
    from warploom.api.versions import locate, stored_model

    files = text_files(text, options)
    compute = ComputeParams.checked({"device": device})
    summary = write_inferred(stored_model(*locate(ref, store)), files, compute, out)
    if json:
        return print_json(summary)
    say(f"Wrote the topics of {counted(summary['documents'], 'document')} to {out}")
    say(f"Unknown words: {percent(summary['unknown_share'])} of a document, on average")
    if summary["without_topic"]:
        say(f"With no known word, so no topic: {counted(summary['without_topic'], 'document')}")
