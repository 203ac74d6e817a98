"""`warploom topics`: trains at once, with no Prefect and no store."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths, text_files
from warploom.cli.console import print_json, print_lines, say
from warploom.cli.options import Options, with_options
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.results import RESULTS, TOPICS


@with_options(LdaParams, TokenParams, TextInput, ComputeParams)
def topics(
    *text: Paths,
    out: Annotated[
        Path | None, Parameter(help="A folder for the tables and the model, for infer and report.")
    ] = None,
    config: Annotated[
        str,
        Parameter(help="Who chooses the GPU launch shape: auto, gcn, rule, or a config's name."),
    ] = "auto",
    json: Json = False,
    options: Options,
) -> None:
    """Find the topics of documents, at once."""
    files, where = text_files(text, options), options.params(ComputeParams)
    params, tokens = options.params(LdaParams), options.params(TokenParams)
    if out:
        from warploom.storage.folders import check_out, write_folder

        check_out(out, TOPICS.table_names)

    from warploom.pipeline.topics import fit

    result, records, access = fit(None, files, params, tokens, where, config)
    if out:
        write_folder(out, RESULTS, {TOPICS.name: result}, records, access)
    if json:
        return print_json(result.summary())
    print_lines(TOPICS.describe(result.summary()))
    if out:
        say(f"\nWrote the tables and the model to {out}")
