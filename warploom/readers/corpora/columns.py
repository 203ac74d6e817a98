"""Tells which columns of a table hold the ids and the text, and whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from warploom.params.inputs import TextInput
from warploom.readers.ledger import Ledger
from warploom.readers.tables import table as tables
from warploom.readers.tables.headers import Verdict
from warploom.readers.tables.table import (
    Heir,
    Row,
    Table,
    column_of,
    has_digit,
    is_number,
    plain_name,
)
from warploom.values.titles import title_among

_TEXT = ("text", "fulltext", "body", "content", "contents", "tokens", "abstract")  # surest first
_ALSO_TEXT = {
    *("document", "doc", "article", "review", "comment", "message", "description", "summary"),
    *("tweet", "post", "sentence", "paragraph", "speech", "transcript", "story", "response"),
    *("title", "headline", "question", "answer", "feedback", "note", "narrative", "lyric"),
    *("complaint", "utterance", "selftext", "caption", "quote", "passage", "snippet", "reply"),
    *("texte", "texto", "testo", "tekst", "inhalt", "contenu", "contenido", "beitrag", "antwort"),
    *("kommentar", "commentaire", "comentario", "réponse", "respuesta", "текст", "отзыв"),
    *("文本", "内容", "评论", "正文", "本文"),
}
_HEADINGS = {"title", "headline", "subject", "summary"}  # of another column's text
# A name that marks a table of works, and the columns of their title and abstract.
_WORKS = {"TI": ("TI", "AB"), "entry_type": ("title", "abstract")}
_WORKS |= dict.fromkeys(["abstract_inverted_index"], ("title", "abstract_inverted_index"))
_IDS = ("id", "docid", "documentid", "docno", "uid", "uuid", "identifier", "key", "pmid", "doi")
# These columns of a table of papers are long, and say nothing of its subject.
_CREDITS = re.compile(r"citation|(cited)?references|author(s|fullnames)?|\w*affiliations|addresses")
# Where Twitter puts a long text, the best last, and a key that tells such records by their start.
_UNCUT = {"retweeted_status.extended_tweet.full_text": "truncated"}
_UNCUT |= {"extended_tweet.full_text": "truncated", "note_tweet.text": "edit_history_tweet_ids"}
# With these words, a key holds the id of something else than its record.
_OWNERS = {"user", "author", "owner", "account", "parent", "reply", "thread", "channel", "request"}
_WORK_IDS = ("PMID", "UT", "DO", "DI", "AN")
_AUTOMATIC = re.compile(r"(v|x|col|column|c|field|var|unnamed)\d+")  # names that programs give
# The scripts that put no spaces between words start with Thai, at U+0E00.
_ONE_WORD = re.compile(r"[-.'0-9A-Z_a-z\u00c0-\u0dff]{1,40}")
_OTHER = {*_IDS, "label", "date", "author", "category", "year", "url", "name", "source", "class"}


class TextColumns(NamedTuple):
    id: int | None
    vertex: int | None
    text: list[int]
    kept: list[int]
    title: int | None = None  # unless it is among the others


@dataclass(frozen=True)
class TextCues:
    options: TextInput

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        options = self.options
        given = (options.id_column, options.tokens_column, *options.text_columns)
        if tables.has_names(row, *given, *options.kept) or {"TI", "AU"} <= set(row):
            return True
        if tables.has_names(row, options.deleted_column):
            return True
        filled = [len(list(filter(None, each))) for each in [row, *below[:5]]]
        # A title is padded to the table's width, and a survey's columns are named by questions.
        if len(row) < 2 or (row[0] and filled[0] < min(2, max(filled))):
            return False
        if not all(
            c[-1:] == "?" or (len(c) < 60 and c.count(" ") < 5 and not is_number(c)) for c in row
        ):
            return False
        others = [other for other in below if other != row]  # a label such as "review" comes again
        return any(
            _names_text(c) and c not in column_of(others, at) for at, c in enumerate(row[:200])
        )

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        if len(row) < 2 or not row[1]:
            return False
        labelled = any(a == b != "" for r in below[:5] for a, b in zip(row, r, strict=False))
        return is_number(row[0]) or max(map(len, row)) > 200 or (labelled and row not in below)

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        automatic = any(row) and all(_AUTOMATIC.fullmatch(plain_name(c)) for c in row if c)
        numbered = row[-2:] in (["0"], ["0", "1"], ["", "0"])
        pandas = numbered and below and not is_number(below[0][-1])
        if automatic or pandas or (len(row) == 1 and self.names_one_column(row[0])):
            return "header"
        if not below or any(map(is_number, row)) or max(map(len, row)) > 500:
            return "data"
        columns = {at: column_of(below, at) for at in range(min(len(row), 200))}
        for cell, column in zip(row, columns.values(), strict=False):
            shapes = map(tables.shape_of, column)
            if cell in column or (has_digit(cell) and tables.shape_of(cell) in shapes):
                return "data"
        for cell, column in zip(row, columns.values(), strict=False):
            coded = all(map(has_digit, column)) and _mean_size(column) < 30
            coded |= tables.is_numeric(column)
            if len(column) > 1 and coded and (cell or len(row) > 1) and not has_digit(cell):
                return "header"
        name, texts = max(zip(row, columns.values(), strict=False), key=lambda c: _mean_size(c[1]))
        brief = len(name.split()) <= 3 and len(name) < min(map(len, texts), default=0) / 2
        # One word over sentences, or a label that no other row has.
        brief |= name.isalpha() and all(" " in cell for cell in texts)
        brief |= len(name.split()) < 3 and any(map(_are_labels, columns.values()))
        known = any(plain_name(cell) in _OTHER for cell in row)
        return "header" if known or (name and brief and len(below) > 2) else "data"

    def names_one_column(self, cell: str) -> bool:
        chosen = (*self.options.text_columns, self.options.tokens_column or "")
        return _names_text(cell) or (bool(cell) and plain_name(cell) in map(plain_name, chosen))


def text_columns(
    table: Table, options: TextInput, ledger: Ledger, marks: Sequence[int] = ()
) -> TextColumns:
    """The columns to read, beside those of times and deletions. The ledger hears which they are."""
    if options.tokens_column and options.text_columns:
        raise ledger.error("both text and tokens were asked for", "Give one of the two flags.")

    def named(role: str, *names: str | None) -> list[int]:
        return [tables.named_column(table, n, f"--{role}-column", ledger) for n in names if n]

    text = named("tokens", options.tokens_column) + named("text", *options.text_columns)
    ids, vertex = named("id", options.id_column), named("vertex", options.vertex_column)
    kept = list(dict.fromkeys(named("keep", *options.keep_columns)))
    kept += [
        at for at in dict.fromkeys(named("compare", *options.compare_column)) if at not in kept
    ]
    kept += named("vectors", options.vectors_column)
    why = "as given"
    if not text:
        text, why = _found_text(table, [*ids, *marks], ledger)
    roles = {"text": text, "id": ids or found_id(table, text), "vertex": vertex}
    heir = partial(_replaces_text, table.holds_lists(text[0]), why != "as given")
    heirs: dict[int, Heir] = {} if text[1:] else {text[0]: heir}
    heirs |= {at: partial(_replaces_id, table.names[at]) for at in roles["id"]}
    table.heirs = {**table.heirs, **heirs}
    taken = {k: " + ".join(tables.title_of(table, at) for at in v) for k, v in roles.items() if v}
    ledger.columns |= taken
    pins = {role: [tables.pin_of(table, at) for at in found] for role, found in roles.items()}
    ledger.pins["text_columns"] = [] if options.tokens_column else pins["text"]
    ledger.pins["id_column"] = "".join(pins["id"])
    said = repr(taken["id"]) if "id" in taken else "the row numbers"
    quietly = table.names == [""] or bool(ids and options.text_columns)
    ledger.note(f"the text is {taken['text']!r}, {why}, and the ids are {said}.", quietly=quietly)
    title = _found_title(table, [*kept, *roles["id"], *(text if len(text) == 1 else [])])
    return TextColumns([*roles["id"], None][0], [*vertex, None][0], text, kept, title)


def uncut_text(table: Table, text: int) -> dict[int, list[str]]:
    """The columns that hold the whole of a tweet whose text is cut, with the way into a struct."""
    found, names = {}, table.names
    start = names[text].removesuffix("text")
    for name, mark in _UNCUT.items() if start != names[text] else ():
        outer, *way = name.split(".")
        if start + name in names:
            found[names.index(start + name)] = way
        elif table.has_field(start + outer, way):
            found[names.index(start + outer)] = way
        elif start + mark in names and (later := table.later_column(start + name)) is not None:
            found[later] = way
    return found


def _replaces_text(lists: bool, guessed: bool, key: str, value: object) -> bool:
    like = type(value) is list if lists else type(value) is str and " " in value
    return like and (guessed or _names_text(key))


def _replaces_id(old: str, key: str, value: object) -> bool:
    words = tables.words_of(key)
    named = plain_name(key) in _IDS or "id" in words[-2:]
    foreign = not _OWNERS.isdisjoint(words) and _OWNERS.isdisjoint(tables.words_of(old))
    return named and not foreign and type(value) in (int, str)


def _found_title(table: Table, taken: list[int]) -> int | None:
    name = title_among(table.names, kept=False)
    return None if name is None or table.names.index(name) in taken else table.names.index(name)


def _found_text(table: Table, ids: list[int], ledger: Ledger) -> tuple[list[int], str]:
    names = list(map(plain_name, table.names))
    if names.count("text") == 1:
        return [names.index("text")], "by its name"
    for mark, parts in _WORKS.items():
        if mark in table.names:
            found = [table.names.index(part) for part in parts if part in table.names]
            return found, "as in any bibliography"
    rows = table.sample()
    cells = {at: column_of(rows, at) for at in range(len(names)) if at not in ids}
    sizes = {at: sum(map(_letters, column)) for at, column in cells.items()}
    if any(sizes[at] and _names_text(table.names[at]) for at in sizes):
        sizes = {at: size for at, size in sizes.items() if not _CREDITS.fullmatch(names[at])}
    longest = max(sizes.values(), default=0)
    # A name counts unless the column is nearly empty beside another: "content" may be a type.
    for name in _TEXT:
        if named := [at for at in sizes if names[at] == name and sizes[at] >= longest / 4]:
            return [max(named, key=sizes.__getitem__)], "by its name"
    nested = [at for at in sizes if table.names[at].endswith(".text") and sizes[at] >= longest / 4]
    if len(nested := [at for at in nested if tables.ITEM not in "".join(cells[at])]) == 1:
        return nested, "by its name"
    worded = [at for at in sizes if not rows or (sizes[at] and not _are_labels(cells[at]))]
    if len(names) > 1:  # single words beside other columns are names, as in a list of edges
        worded = [at for at in worded if _names_text(table.names[at]) or not _are_words(cells[at])]
    counts = sum(map(tables.is_numeric, cells.values()))
    if counts > max(0.8 * len(names), 5):  # a column for each word, beside the documents' names
        worded = [at for at in worded if tables.is_prose(cells[at])]
    if not worded:
        hint = "Name it with --text-column, or a list of records with --records."
        raise tables.unclear(table, ledger, "no column holds text", hint)
    if not any(names):  # nothing says that one is a title: take all that hold sentences
        found = [at for at in sizes if sizes[at] == longest or tables.is_prose(cells[at])]
        return found, "as it is prose"
    headings = {at for at in worded if _HEADINGS.intersection(tables.words_of(table.names[at]))}
    named = [at for at in worded if _names_text(table.names[at]) and at not in headings]
    best = max(worded, key=lambda at: sizes[at] * (2 if at in named else 1))
    for at in worded:
        if at != best and sizes[at] > sizes[best] / 3 and tables.is_prose(cells[at]):
            both = " and ".join(repr(tables.title_of(table, each)) for each in (best, at))
            hint = "Give --text-column for the one to take, or for each to join them."
            if at in named or not (best in named or {at, best} & headings):
                if tables.ITEM in cells[at][0]:
                    hint += " If each item of a list is a document, give --records."
                raise tables.unclear(table, ledger, f"both {both} hold text", hint)
            ledger.note(f"both {both} hold text, and their names speak for the first. {hint}")
    return [best], "as it holds the most prose"


def found_id(table: Table, text: list[int]) -> list[int]:
    names = {at: plain_name(name) for at, name in enumerate(table.names) if at not in text}
    tags = _WORK_IDS if "TI" in table.names else ()  # ID holds keywords there
    if not tags and (found := [at for name in _IDS for at in names if names[at] == name]):
        return found[:1]
    likely = [table.names.index(tag) for tag in tags if tag in table.names]
    likely += [at for at in names if tables.words_of(table.names[at])[-1:] == ("id",)]
    likely += [at for at in names if tables.words_of(table.names[at])[-2:] == ("id", "str")]
    likely += [at for at in names if names[at] in ("url", "file", "filename", "path", "name")]
    likely += [at for at in names if names[at] in ("unnamed0", "index", "no", "nr")]
    for at in likely + [0] * (names.get(0) == ""):
        cells = table.cells(at)
        if (
            not all(cells) and not tags and table.has_keys
        ):  # a key that is renamed midway leaves its gaps to another
            pairs = (list(zip(cells, table.cells(other), strict=True)) for other in likely)
            halves = (each for each in pairs if all(bool(a) != bool(b) for a, b in each))
            cells = [a or b for a, b in next(halves, [])]
        distinct = len({*cells} - {""}) == len(table.cells(at))
        if distinct and not tables.is_prose(cells) and not table.holds_lists(at):
            return [at]
    return []


def _names_text(name: str) -> bool:
    words = [word if word in _TEXT else word.removesuffix("s") for word in tables.words_of(name)]
    return 0 < len(words) <= 3 and (words[-1] in _TEXT or words[-1] in _ALSO_TEXT)


def _letters(cell: str) -> int:
    """How much text a cell holds. An address, a code or a time has letters, and yet is none."""
    if tables.ITEM in cell:
        return sum(map(_letters, cell.split(tables.ITEM)))
    coded = cell.isascii() and " " not in cell and (has_digit(cell) or "/" in cell or "@" in cell)
    timed = len(cell) < 40 and re.search(r"\d:\d\d", cell)
    return 0 if coded or timed or not re.search(r"[^\W\d_]", cell) else min(len(cell), 2000) + 1


def _are_labels(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells) / 4 and all(len(c) < 20 and " " not in c for c in cells)


def _are_words(cells: Sequence[str]) -> bool:
    return bool(cells) and all(_ONE_WORD.fullmatch(cell) or not _letters(cell) for cell in cells)


def _mean_size(cells: Sequence[str]) -> float:
    return sum(map(len, cells)) / max(len(cells), 1)
