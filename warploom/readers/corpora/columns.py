"""Tells which columns of a table hold the ids and the text, and whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warploom.params.inputs import TextInput
from warploom.readers.ledger import Ledger
from warploom.readers.tables.headers import Verdict
from warploom.readers.tables.table import (
    Row,
    Table,
    column_of,
    has_digit,
    is_number,
    is_numeric,
    listing,
    named_column,
    plain_name,
    shape_of,
    title_of,
    words_of,
)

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
_IDS = ("id", "docid", "documentid", "docno", "uid", "uuid", "identifier", "key", "pmid", "doi")
_AUTOMATIC = re.compile(r"(v|x|col|column|c|field|var|unnamed)\d+")  # names that programs give
_OTHER = {*_IDS, "label", "date", "author", "category", "year", "url", "name", "source", "class"}


class TextColumns(NamedTuple):
    id: int | None
    text: list[int]
    kept: list[int]


@dataclass(frozen=True)
class TextCues:
    options: TextInput

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        options = self.options
        given = (options.id_column, options.tokens_column, *options.text_columns)
        chosen = {plain_name(n) for n in (*given, *options.keep_columns) if n and not n.isdecimal()}
        if chosen and chosen <= set(map(plain_name, row)):
            return True
        filled = list(filter(None, row))
        if len(row) < 2 or not all(map(_may_be_name, filled)):
            return False
        if (
            len(filled) < min(2, max(len(list(filter(None, r))) for r in [row, *below[:5]]))
            and row[0]
        ):
            return False  # a title, padded to the table's width
        # A label such as "review" comes up again in its column. A name does not.
        return any(
            _names_text(cell) and cell not in column_of([r for r in below if r != row], at)
            for at, cell in enumerate(row[:200])
        )

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        if len(row) < 2 or not row[1]:
            return False
        labelled = any(
            a == b != "" for other in below[:5] for a, b in zip(row, other, strict=False)
        )
        return is_number(row[0]) or max(map(len, row)) > 200 or (labelled and row not in below)

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        if len(row) == 1 and self.names_one_column(row[0]):
            return "header"
        if all(_AUTOMATIC.fullmatch(plain_name(cell)) for cell in row if cell):
            return "header"
        if row[-2:] in (["0"], ["0", "1"], ["", "0"]) and below and not is_number(below[0][-1]):
            return "header"  # pandas' own column names
        if not below or any(map(is_number, row)) or max(map(len, row)) > 500:
            return "data"
        columns = [column_of(below, at) for at in range(min(len(row), 200))]
        for cell, column in zip(row, columns, strict=False):
            if cell in column or (has_digit(cell) and shape_of(cell) in map(shape_of, column)):
                return "data"
        for cell, column in zip(row, columns, strict=False):
            coded = is_numeric(column) or (all(map(has_digit, column)) and _mean_size(column) < 30)
            if len(column) > 1 and coded and (cell or len(row) > 1) and not has_digit(cell):
                return "header"
        at = max(range(len(columns)), key=lambda at: _mean_size(columns[at]))
        brief = (
            len(row[at].split()) <= 3 and len(row[at]) < min(map(len, columns[at]), default=0) / 2
        )
        # One word over sentences, or a label that no other row has.
        brief |= row[at].isalpha() and all(" " in cell for cell in columns[at])
        brief |= len(row[at].split()) < 3 and any(map(_are_labels, columns))
        known = any(plain_name(cell) in _OTHER for cell in row)
        return "header" if known or (row[at] and brief and len(below) > 2) else "data"

    def names_one_column(self, cell: str) -> bool:
        chosen = (*self.options.text_columns, self.options.tokens_column or "")
        return _names_text(cell) or (bool(cell) and plain_name(cell) in map(plain_name, chosen))


def text_columns(table: Table, options: TextInput, ledger: Ledger) -> TextColumns:
    """The columns to read. The ledger hears which they are."""
    if options.tokens_column and options.text_columns:
        raise ledger.error("both text and tokens were asked for", "Give one of the two flags.")
    kept = [named_column(table, name, "--keep-column", ledger) for name in options.keep_columns]
    if options.tokens_column:
        text = [named_column(table, options.tokens_column, "--tokens-column", ledger)]
    else:
        text = [named_column(table, name, "--text-column", ledger) for name in options.text_columns]
    given = options.id_column
    ids = named_column(table, given, "--id-column", ledger) if given else None
    text = text or _found_text(table, ids, ledger)
    ids = _found_id(table, text) if ids is None else ids

    taken = {"text": " + ".join(title_of(table, at) for at in text)}
    taken |= {} if ids is None else {"id": title_of(table, ids)}
    ledger.columns |= taken
    if (len(table.names) > 1 or table.names[0]) and not (given and options.text_columns):
        named = repr(taken["id"]) if "id" in taken else "the row numbers"
        ledger.note(f"the text is {taken['text']!r}, and the ids are {named}.")
    return TextColumns(ids, text, list(dict.fromkeys(kept)))


def _found_text(table: Table, ids: int | None, ledger: Ledger) -> list[int]:
    names = list(map(plain_name, table.names))
    if names.count("text") == 1:
        return [names.index("text")]
    rows = table.sample()
    cells = {at: column_of(rows, at) for at in range(len(names)) if at != ids}
    sizes = {at: sum(map(_letters, column)) / max(len(rows), 1) for at, column in cells.items()}
    longest = max(sizes.values(), default=0)
    # A name counts unless the column is nearly empty beside another: "content" may be a type.
    for name in _TEXT:
        named = [at for at in sizes if names[at] == name and sizes[at] >= longest / 4]
        if named:
            return [max(named, key=sizes.__getitem__)]
    if not names or (rows and not any(sizes[at] and not _are_labels(cells[at]) for at in sizes)):
        hint = f"{listing(table)} Name it with --text-column."
        raise ledger.error("no column holds text", hint)
    if not any(names):  # nothing says that one is a title: take all that hold sentences
        return [at for at in sizes if sizes[at] == longest or is_prose(cells[at])]
    best = sorted(sizes, key=lambda at: -sizes[at] * (2 if _names_text(table.names[at]) else 1))
    rivals = [at for at in best[1:] if sizes[at] > sizes[best[0]] / 3 and is_prose(cells[at])]
    if rivals:
        other = title_of(table, rivals[0])
        ledger.warn(f"{other} holds text too. To join columns, give --text-column for each.")
    return best[:1]


def _found_id(table: Table, text: list[int]) -> int | None:
    names = {at: plain_name(name) for at, name in enumerate(table.names) if at not in text}
    for name in _IDS:
        if found := [at for at in names if names[at] == name]:
            return found[0]
    if not names:
        return None
    rows = table.sample()
    likely = [at for at in names if words_of(table.names[at])[-1:] == ("id",)]
    likely += [at for at in names if names[at] in ("url", "file", "filename", "path", "name")]
    likely += [at for at in names if names[at] in ("unnamed0", "index", "no", "nr")]
    likely += [0] * (names.get(0) == "")
    for at in likely:
        cells = column_of(rows, at)
        if len(set(cells)) == len(rows) and not is_prose(cells):
            return at
    return None


def _may_be_name(cell: str) -> bool:
    """A survey's columns are named by whole questions."""
    return cell.endswith("?") or (len(cell) < 60 and cell.count(" ") < 5 and not is_number(cell))


def _names_text(name: str) -> bool:
    words = [word.removesuffix("s") if word not in _TEXT else word for word in words_of(name)]
    return 0 < len(words) <= 3 and (words[-1] in _TEXT or words[-1] in _ALSO_TEXT)


def _letters(cell: str) -> int:
    """How much text a cell holds. An address, a hash or a time has letters, and yet is none."""
    coded = (cell.isascii() and " " not in cell and not cell.isalpha()) or _is_time(cell)
    return min(len(cell), 2000) // (50 if coded else 1) + 1 if re.search(r"[^\W\d_]", cell) else 0


def _are_labels(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells) / 4 and all(len(c) < 20 and " " not in c for c in cells)


def is_prose(cells: Sequence[str]) -> bool:
    spaces = sum(cell.count(" ") for cell in cells if not _is_time(cell))
    return _mean_size(cells) > 15 and spaces >= 2.5 * len(cells)


def _is_time(cell: str) -> bool:
    return len(cell) < 40 and bool(re.search(r"\d:\d\d", cell))


def _mean_size(cells: Sequence[str]) -> float:
    return sum(map(len, cells)) / max(len(cells), 1)
