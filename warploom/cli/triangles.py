"""`warploom triangles`: counts at once, with no Prefect and no store."""

from functools import cache
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths
from warploom.cli.console import print_json, print_lines, say
from warploom.cli.options import Options, with_options
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput
from warploom.pipeline.results import RESULTS, TRIANGLES


@with_options(EdgeInput, ComputeParams)
def triangles(
    *edges: Paths,
    out: Annotated[
        Path | None, Parameter(help="A folder for vertices.parquet, with each vertex's figures.")
    ] = None,
    config: Annotated[
        str, Parameter(help="Who chooses the GPU kernel: auto, gcn, rule, or a config's name.")
    ] = "auto",
    json: Json = False,
    options: Options,
) -> None:
    """Count the triangles in edge lists, at once. Direction, loops and repeats are ignored."""
    if not edges:
        raise InputError("No edge file was given.", "Name one: warploom triangles links.csv")
    files, where = options.params(EdgeInput, paths=edges), options.params(ComputeParams)
    if out is not None:
        from warploom.storage.folders import check_out, write_folder

        check_out(out, TRIANGLES.table_names)

    from warploom.pipeline.triangles import count_edges
    from warploom.readers.edges import read_edges
    from warploom.readers.permissions import access_of
    from warploom.readers.sources import find_sources

    sources = cache(lambda: find_sources(files.paths, "edges"))
    result = count_edges(lambda: read_edges(files, sources())[0], where, config, out is not None)
    written = []
    if out is not None:
        access = access_of(sources(), files)
        written = write_folder(out, RESULTS, {TRIANGLES.name: result}, access=access)
    if json:
        return print_json(result.summary())
    print_lines(TRIANGLES.describe(result.summary()))
    for path in written:
        say(f"Wrote {path}")
