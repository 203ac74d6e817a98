"""The commands that look after a store: verify and gc."""

from dataclasses import asdict

from warploom.cli.arguments import Json, StoreFlag
from warploom.cli.console import print_json, say
from warploom.errors import InputError, StoreError
from warploom.formatting import counted, listed, size
from warploom.storage import collect
from warploom.storage import verify as checks
from warploom.storage.backend import UNNEEDED, cure
from warploom.storage.store import Store


def verify(*, store: StoreFlag = None, json: Json = False) -> None:
    """Check every stored byte, and that each version has all its files."""
    opened = Store.open(store)
    found = checks.verify(opened)
    if json:
        print_json({"ok": not found.faults, **asdict(found)})
    else:
        for fault in found.faults:
            users = f", and needed by {listed(fault.versions)}" if fault.versions else ""
            spare = fault.file.startswith("objects/") and not fault.versions
            say(f"{fault.file} is {fault.problem}{users}.")
            say(f"  {UNNEEDED if spare else cure(fault.file)}")
        checked = f"{counted(found.files, 'file')} ({size(found.bytes)})"
        verdict = "" if found.faults else ": all is intact"
        say(f"Checked {counted(found.versions, 'version')} in {checked}{verdict}.")
    if found.faults:
        raise StoreError(
            f"{opened.location} has {counted(len(found.faults), 'damaged or missing file')}."
        )


def gc(
    name: str | None = None,
    /,
    *,
    keep: int | None = None,
    keep_days: float | None = None,
    drop: str | None = None,
    dry_run: bool = False,
    store: StoreFlag = None,
    json: Json = False,
) -> None:
    """Remove files that no version needs and, given a rule, old versions.

    No rule removes a pipeline's newest version or one with an alias. Runs may go on meanwhile.

    Parameters
    ----------
    name
        The pipeline that the rule is for. Without it, all.
    keep
        Keep this many of the newest versions.
    keep_days
        Keep the versions of this many days. With --keep, those that either keeps.
    drop
        Give up this one version, NAME@3, even if it is the newest or damaged. Or a damaged
        promotion or label, by the file that `verify` names.
    dry_run
        Say what would be removed, and remove nothing.
    """
    if keep is not None and keep < 1:
        raise InputError(f"--keep cannot be {keep}.", "The newest always stays: give 1 or more.")
    if keep_days is not None and not keep_days >= 0:
        raise InputError(f"--keep-days cannot be {keep_days:g}.", "Give 0 or more.")
    rule = collect.Retention(keep, keep_days, name, drop)
    removed = collect.collect(Store.open(store), rule, dry_run=dry_run)
    if json:
        return print_json({"dry_run": dry_run, **asdict(removed)})
    which = f" ({listed(removed.versions)})" if removed.versions else ""
    say(
        f"{'Would remove' if dry_run else 'Removed'} {counted(len(removed.versions), 'version')}"
        f"{which} and {counted(removed.files, 'file')} ({size(removed.bytes)})."
    )
    if keep is None and keep_days is None and drop is None:
        say("Old versions are removed only with --keep or --keep-days.")
