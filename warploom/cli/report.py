"""`warploom report`: a version as one HTML file."""

from pathlib import Path

from warploom.cli.arguments import Json, StoreFlag
from warploom.cli.console import print_json, say
from warploom.pipeline.reporting import write_report


def report(
    ref: str, /, *, out: Path | None = None, store: StoreFlag = None, json: Json = False
) -> None:
    """Draw a version as one HTML file that needs no network.

    Parameters
    ----------
    ref
        NAME, NAME@3 or NAME@ALIAS, or a folder that --out or `export` wrote.
    out
        The file. Default: under reports/ in a store on disk, else ./warploom-reports/.
    """
    path = write_report(store, ref, out)
    if json:
        return print_json({"report": str(path)})
    say(f"Report: {path}")
