"""`warploom triangles`: counts at once, with no Prefect and no store."""

from functools import cache
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.arguments import Json, Paths
from warploom.cli.console import print_json, print_lines, say
from warploom.cli.options import Options, with_options
from warploom.errors import InputError
from warploom.gpu_kernels.warming import EDGES, warming
from warploom.params.compute import ComputeParams
from warploom.params.following import Following
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.pipeline.results import PER_EDGE, RESULTS, TRIANGLES


@with_options(EdgeInput, Following, Timing, ComputeParams)
def triangles(
    *edges: Paths,
    out: Annotated[
        Path | None, Parameter(help="A folder for vertices.parquet, with each vertex's figures.")
    ] = None,
    per_edge: Annotated[
        bool, Parameter(help="Find each edge's triangles and truss too, for edges.parquet.")
    ] = False,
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
    timing = options.params(Timing)
    following = options.params(Following)
    if out is not None:
        from warploom.storage.folders import check_out, write_folder

        check_out(out, TRIANGLES.table_names + PER_EDGE.table_names * per_edge)

    with warming(where, EDGES):
        from warploom.pipeline.changing import edges_digest, live_edge_files
        from warploom.pipeline.groups import count_per_edge
        from warploom.pipeline.triangles import count_edges
        from warploom.readers.permissions import access_of
        from warploom.readers.sources import find_sources

        sources = cache(lambda: find_sources(files.paths, "edges"))
        result = (count_per_edge if per_edge else count_edges)(
            lambda home: live_edge_files(files, sources(), following, timing, home),
            where,
            config,
            out is not None,
        )
    written = []
    if out is not None:
        access = access_of(sources(), files)
        given = {PER_EDGE.name: result.table("edges")} if per_edge else {}
        graph = edges_digest(files, sources(), following, timing)
        written = write_folder(out, RESULTS, {TRIANGLES.name: result, **given}, None, access, graph)
    if json:
        return print_json(result.summary())
    print_lines(TRIANGLES.describe(result.summary()))
    for path in written:
        say(f"Wrote {path}")
