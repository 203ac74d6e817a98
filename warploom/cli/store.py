"""The commands that read versions and name them: versions, show, diff, promote, export, label."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from warploom import formatting
from warploom.cli.arguments import Json, StoreFlag
from warploom.cli.console import print_json, print_lines, print_table, say
from warploom.errors import InputError
from warploom.pipeline.results import RESULTS
from warploom.pipeline.versions import Stored, label_topic, locate, topic_names, topics_of
from warploom.report import changes, terminal
from warploom.result import figures_of
from warploom.storage import catalog, folders
from warploom.storage.backend import DamageError
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store

RefArgument = Annotated[str, Parameter(help="NAME@3, NAME@ALIAS, or NAME for its current version.")]

_LABEL_CHARACTERS = 200


def versions(name: str | None = None, /, *, store: StoreFlag = None, json: Json = False) -> None:
    """List a pipeline's versions, oldest first.

    Parameters
    ----------
    name
        The pipeline. Without it, the versions of all.
    """
    opened = Store.open(store)
    opened.require()
    rows: list[dict[str, Any]] = []
    for each in [name] if name is not None else catalog.names(opened.backend):
        history = opened.catalog(each)
        entries = history.listing() or opened.catalog(each, must_exist=True).listing()
        aliases = history.aliases(entries)
        rows += [
            {
                "name": history.name,
                "version": entry.version,
                "created": entry.created,
                "passed": entry.passed,
                "aliases": sorted(alias for alias, at in aliases.items() if at == entry.version),
                "metrics": entry.metrics,
            }
            for entry in entries
        ]
    if json:
        return print_json(rows)
    metrics = {
        metric: figure.title
        for metric, figure in figures_of(RESULTS).items()
        if figure.listed and any(metric in row["metrics"] for row in rows)
    }
    lines = [
        [
            f"{row['name']}@{row['version']}",
            formatting.moment(row["created"]),
            *(formatting.number(row["metrics"].get(metric)) for metric in metrics),
            ", ".join(row["aliases"] + ([] if row["passed"] else ["failed its gates"])),
        ]
        for row in rows
    ]
    print_table(["Version", "Created", *metrics.values(), ""], lines)


def show(ref: RefArgument, /, *, store: StoreFlag = None, json: Json = False) -> None:
    """Summarise a version."""
    summary = locate(ref, store).manifest.summary()
    if json:
        return print_json(summary)
    print_lines(terminal.lines(summary, RESULTS))
    if summary["warnings"]:
        print_lines(["", *(f"warning: {warning}" for warning in summary["warnings"])])


def diff(
    before: RefArgument, after: RefArgument, /, *, store: StoreFlag = None, json: Json = False
) -> None:
    """Say what changed between two versions."""
    opened = Store.open(store)
    versions = [Stored(opened, _stored(opened, ref)) for ref in (before, after)]
    old, new = (version.manifest.summary() for version in versions)
    found = changes.compare(old, new, RESULTS)
    if json:
        return print_json(found)
    say(f"From {found['before']} to {found['after']}\n")
    for line in changes.sentences(found) or ["The inputs and settings are the same."]:
        say(line)
    say()
    if found["metrics"]:
        print_table(
            ["", found["before"], found["after"], "Change"], changes.metric_rows(found, RESULTS)
        )
    else:
        say("The figures are the same.")
    if verdict := changes.topic_verdict(found, new):
        say(f"\n{verdict}")
        for topic in found["topics"]:
            say(f"  {topic['text']}")
        if shares := changes.share_rows(found):
            names = topic_names(versions[0]) | topic_names(versions[1])
            say()
            print_table(
                ["Share of the text", found["before"], found["after"], "Change"],
                [[f"Topic {key} ({names[key]})", *cells] for key, cells in shares],
            )
    elif old["topics"] and new["topics"]:
        say("\nTopics are not compared, since each pipeline numbers its own.")


def promote(
    ref: RefArgument,
    alias: str,
    /,
    *,
    remove: bool = False,
    store: StoreFlag = None,
    json: Json = False,
) -> None:
    """Point an alias at a version. Promoting an older one to `current` rolls back.

    Parameters
    ----------
    alias
        Such as production, or current.
    remove
        Take the alias away from the version, so that gc may remove it.
    """
    opened = Store.open(store)
    alias = catalog.checked_name(alias, "alias")
    previous: int | None
    if remove:
        (history, previous), version = _holder(opened, ref, alias), None
    else:
        manifest = _stored(opened, ref)
        history, version = opened.catalog(manifest.name), manifest.version
        previous = history.aliases().get(alias)
    opened.backend.restrict(history.access(version or previous or 0))
    history.promote(version, alias)
    if json:
        result = {"name": history.name, "alias": alias, "version": version, "previous": previous}
        return print_json(result)
    now = "removed" if remove else f"now version {version}"
    was = f"; it was version {previous}" if previous not in (None, version) else ""
    say(f"{history.name}@{alias} is {now}{was}.")
    if not (remove or manifest.passed):
        say(f"Mind that {manifest.ref} failed its gates.")


def _holder(store: Store, ref: str, alias: str) -> tuple[catalog.Catalog, int]:
    """The history and number of the version that is to lose an alias. It may be damaged."""
    if alias == catalog.CURRENT:
        raise InputError("The alias 'current' cannot be removed.", "Promote another version to it.")
    name, _, which = ref.partition("@")
    with suppress(DamageError):
        manifest = _stored(store, ref)
        name, which = manifest.name, str(manifest.version)
    history = store.catalog(name)
    number = history.promoted()[0].get(alias)
    if number is None or which not in (alias, str(number)):
        raise InputError(
            f"{name}@{which or catalog.CURRENT} has no alias {alias!r}.", "`versions` lists them."
        )
    return history, number


def export(ref: RefArgument, /, *, out: Path, store: StoreFlag = None, json: Json = False) -> None:
    """Write a version's tables, summary and model to a folder.

    Parameters
    ----------
    out
        The folder. `infer`, `report` and `warploom.load` take it in place of a REF.
    """
    opened = Store.open(store)
    manifest = _stored(opened, ref)
    stored = Stored(opened, manifest)
    renewed = {name: stored.table(name) for name in {"topic_summary"} & {*stored.table_names}}
    files = folders.export(opened.objects, manifest, out, RESULTS, stored.access, renewed)
    if json:
        paths = [str(file) for file in files]
        return print_json({"name": manifest.name, "version": manifest.version, "files": paths})
    say(f"Wrote {manifest.ref} to {out}: {', '.join(file.name for file in files)}")


def label(
    ref: RefArgument,
    topic: int,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    store: StoreFlag = None,
    json: Json = False,
) -> None:
    """Name a topic, in this version and all later ones.

    Parameters
    ----------
    topic
        The topic's id, as `show` lists it.
    text
        The label. An empty one takes the label away.
    """
    opened = Store.open(store)
    manifest = _stored(opened, ref)
    words = {each["id"]: each["words"] for each in topics_of(manifest)}
    if topic not in words:
        raise InputError(
            f"{manifest.ref} has no topic {topic}.", f"`warploom show {manifest.ref}` lists them."
        )
    text = " ".join(text.encode(errors="replace").decode().split())  # argv need not be UTF-8
    if len(text) > _LABEL_CHARACTERS:
        raise InputError(
            f"The label has {len(text):,} characters.", f"The most is {_LABEL_CHARACTERS}."
        )
    label_topic(opened, manifest, topic, text)
    if json:
        result = {"name": manifest.name, "version": manifest.version, "topic": topic}
        return print_json({**result, "label": text or None})
    fate = f'is now "{text}"' if text else "has no label now"
    say(f"Topic {topic} ({', '.join(words[topic][:5])}) {fate}.")


def _stored(store: Store, ref: str) -> Manifest:
    try:
        return store.resolve(ref)
    except InputError:
        if not folders.is_folder(ref):
            raise
    raise InputError(
        f"{ref} is a folder of results, and this command needs a stored version.",
        hint="`warploom run` commits versions, and `warploom versions` lists them.",
    )
