"""`warploom groups`: finds groups at once, with no Prefect and no store."""

from functools import cache
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths
from warploom.cli.console import print_json, print_lines, say
from warploom.cli.options import Options, with_options
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.following import Following
from warploom.params.groups import GroupParams
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.pipeline.results import GROUPS, RESULTS


@with_options(GroupParams, EdgeInput, Following, Timing, ComputeParams)
def groups(
    *edges: Paths,
    out: Annotated[
        Path | None, Parameter(help="A folder for groups.parquet, members.parquet and more.")
    ] = None,
    json: Json = False,
    options: Options,
) -> None:
    """Find the tight groups in edge lists, and the vertices that bridge them, at once."""
    if not edges:
        raise InputError("No edge file was given.", "Name one: warploom groups links.csv")
    files, where = options.params(EdgeInput, paths=edges), options.params(ComputeParams)
    truss, timing = options.params(GroupParams).truss, options.params(Timing)
    following = options.params(Following)
    if out is not None:
        from warploom.storage.folders import check_out, write_folder

        check_out(out, GROUPS.table_names)

    from warploom.pipeline.changing import edges_digest, live_edge_files
    from warploom.pipeline.groups import group_edges
    from warploom.readers.permissions import access_of
    from warploom.readers.sources import find_sources

    sources = cache(lambda: find_sources(files.paths, "edges"))
    result = group_edges(
        lambda home: live_edge_files(files, sources(), following, timing, home), truss, where
    )
    written = []
    if out is not None:
        access = access_of(sources(), files)
        graph = edges_digest(files, sources(), following, timing)
        written = write_folder(out, RESULTS, {GROUPS.name: result}, None, access, graph)
    if json:
        return print_json(result.summary())
    print_lines(GROUPS.describe(result.summary()))
    for path in written:
        say(f"Wrote {path}")
