"""`warploom topics`: trains at once, with no Prefect and no store."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths, text_files
from warploom.cli.console import print_json, print_lines, say
from warploom.cli.options import Options, with_options
from warploom.gpu_kernels.warming import TEXT, warming
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.params.timing import Timing
from warploom.params.trends import TrendParams
from warploom.pipeline.answers import Questions
from warploom.pipeline.results import RESULTS, TOPICS


@with_options(LdaParams, TokenParams, TextInput, EdgeInput, Timing, TrendParams, ComputeParams)
def topics(
    *text: Paths,
    out: Annotated[
        Path | None, Parameter(help="A folder for the tables and the model, for infer and report.")
    ] = None,
    edges: Annotated[
        list[str] | None,
        Parameter(
            help="Files of edges between the documents, for --use-links.", consume_multiple=True
        ),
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
    timing = options.params(Timing)
    questions = Questions(files, timing, options.params(TrendParams))
    results = [TOPICS, *questions.analyses]
    if out:
        from warploom.storage.folders import check_out, write_folder

        check_out(out, [name for each in results for name in each.table_names])

    with warming(where, TEXT):
        from warploom.pipeline.hints import given_as_files
        from warploom.pipeline.topics import fit

        given = given_as_files(options.params(EdgeInput, paths=edges or ()), timing)
        result, records, access = fit(
            None, files, params, tokens, where, config, timing=timing, given=given
        )
    answers = questions.answer(result, records)
    if out:
        write_folder(out, RESULTS, {TOPICS.name: result, **answers}, records, access)
    summaries = {each.name: each.summary(answers[each.name]) for each in questions.analyses}
    if json:
        return print_json(result.summary() | summaries)
    print_lines(TOPICS.describe(result.summary()))
    for each in questions.analyses:
        print_lines(["", *each.describe(summaries[each.name])])
    if out:
        say(f"\nWrote the tables and the model to {out}")
