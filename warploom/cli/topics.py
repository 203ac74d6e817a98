"""`warploom topics`: trains at once, with no Prefect and no store."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.console import print_json, say
from warploom.cli.flags import ComputeFlags, Json
from warploom.cli.input_flags import Paths, TextFlags
from warploom.cli.results import print_topics
from warploom.cli.topic_flags import TokenFlags, TopicFlags, text_files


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
    model: TopicFlags | None = None,
    words: TokenFlags | None = None,
    reading: TextFlags | None = None,
    compute: ComputeFlags | None = None,
) -> None:
    """Find the topics of documents, at once."""
    files = text_files(text, reading)
    params, tokens = (model or TopicFlags()).params(), (words or TokenFlags()).params()
    where = (compute or ComputeFlags()).params()
    if out:
        from warploom.storage.folders import TOPIC_TABLES, check_out

        check_out(out, TOPIC_TABLES)

    from warploom.api.topics import find_topics

    result = find_topics(None, files, params, tokens, where, config)
    if out:
        result.save(out)
    if json:
        return print_json(result.summary())
    print_topics(result.summary())
    if out:
        say(f"\nWrote the tables and the model to {out}")
