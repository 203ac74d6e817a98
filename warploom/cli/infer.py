"""`warploom infer`: applies a stored model to new documents."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths, StoreFlag, text_files
from warploom.cli.console import print_json, say
from warploom.cli.options import Options, with_options
from warploom.formatting import counted, percent
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.timing import Timing


@with_options(TextInput, EdgeInput)
def infer(
    ref: Annotated[str, Parameter(help="NAME, NAME@3, NAME@ALIAS, or a folder that --out wrote.")],
    /,
    *text: Paths,
    out: Annotated[Path, Parameter(help="The Parquet file to write, with a row per document.")],
    edges: Annotated[
        list[str] | None,
        Parameter(
            help="Files of the documents' links, for a model that used links.",
            consume_multiple=True,
        ),
    ] = None,
    store: StoreFlag = None,
    device: Annotated[str, Parameter(help="auto, cpu, cuda, or a GPU's number.")] = "auto",
    json: Json = False,
    options: Options,
) -> None:
    """Apply a topic model to new documents, with the tokeniser that it was trained with."""
    from warploom.pipeline.hints import given_as_files
    from warploom.pipeline.inferring import write_inferred
    from warploom.pipeline.versions import locate

    files = text_files(text, options)
    compute = ComputeParams.checked({"device": device})
    given = given_as_files(options.params(EdgeInput, paths=edges or ()), Timing())
    summary = write_inferred(locate(ref, store), files, compute, out, given)
    if json:
        return print_json(summary)
    say(f"Wrote the topics of {counted(summary['documents'], 'document')} to {out}")
    say(f"Unknown words: {percent(summary['unknown_share'])} of a document, on average")
    if summary["without_topic"]:
        say(f"With no known word, so no topic: {counted(summary['without_topic'], 'document')}")
