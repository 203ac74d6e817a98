"""RIS, MEDLINE, Web of Science and BibTeX files as tables, with a row for each work.

rispy drops a cut-off record and a repeated tag in silence, and reads no MEDLINE. So the three
tagged formats share a loop here, while BibTeX is left to bibtexparser.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any, Literal

from warploom.params.inputs import FileInput
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import Block
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.records import RecordTable

Format = Literal["ris", "medline", "web-of-science", "bibtex"]
Works = Iterator[tuple[int, dict[str, Any]]]

STARTS: dict[Format, str] = {
    "ris": r"^TY  ?- .*\n+[A-Z][A-Z0-9]  ?-",
    "medline": r"^PMID- *\d+ *\n[A-Z]{2,4} {0,2}- ",
    "web-of-science": r"^(FN .*\nVR .*\n+PT |PT [A-Z] *\n[A-Z][A-Z0-9] )",
    "bibtex": r"^ *@[A-Za-z]+ *[{(]\s*([^\n,=]*,\s*)?[\w-]+\s*=\s*[{\"\w]",
}
# A line with a tag, the tag that opens a record, and the one that ends it.
_TAGGED = {
    "ris": (r"([A-Z][A-Z0-9])\s\s?[-–](?:\s|$)(.*)", "TY", "ER"),
    "medline": (r"([A-Z][A-Z0-9]{1,3}) {0,2}-(?: |$)(.*)", "PMID", None),
    "web-of-science": (r"([A-Z][A-Z0-9])(?: |$)(.*)", "PT", "ER"),
}
# pylatexenc would drop the words inside these, or give up.
_AROUND_WORDS = re.compile(
    r"\\(text(tt|sf|up|md|normal|su[a-z]+script)|[mhf]box|href\{[^}]*\})(?=\{)"
)
_RIS_SYNONYMS = {"T1": "TI", "N2": "AB", "A1": "AU", "Y1": "PY"}
_LISTS = {"AU", "AF", "FAU", "A2", "CR", "KW", "MH", "OT"}  # other tags that repeat are joined


def bibliography_format(reading: Reading[FileInput]) -> Format | None:
    top = "\n".join(line[:300] for line in reading.head.lines[:200])
    named = reading.file.suffix in (".ris", ".bib", ".nbib", ".ciw")
    sentence = re.compile(r"^(?![%@\s])(?!.*[:=])(\S+ ){3}", re.MULTILINE)
    for name, pattern in STARTS.items():
        starts = [found.start() for found in re.finditer(pattern, top, re.MULTILINE)]
        # One or two below a sentence are examples in a text.
        if starts and (named or starts[2:] or not sentence.search(top, 0, starts[0])):
            return name
    return None


def open_bibliography(reading: Reading[FileInput], format: str) -> RecordTable:
    if format == "bibtex":
        return RecordTable(reading, _entries, ("entry_type", "key", "title", "abstract"))
    return RecordTable(reading, partial(_tagged, format), ("TI", "AB"))


def _tagged(format: str, blocks: Iterable[Block], ledger: Ledger) -> Works:
    pattern, opener, closer = _TAGGED[format]
    tagged, synonyms = re.compile(pattern), _RIS_SYNONYMS if format == "ris" else {}
    fields: dict[str, list[list[str]]] = {}  # the lines of each value of each tag
    start, tag = 0, ""
    lines = (n for b in blocks for n in enumerate(b.data.decode().split("\n")[:-1], b.first))
    for number, line in chain(lines, [(0, f"{opener}{'-' if closer is None else '  -'} ")]):
        found = tagged.match(line)
        if found and found[1] in (opener, closer) and fields:
            if closer and found[1] == opener:
                problem = f"expected a record that ends with {closer}"
                ledger.bad(start, problem, fields, "Check that the file is not cut off.")
            else:
                work = {t: list(dict.fromkeys(map(" ".join, v))) for t, v in fields.items()}
                yield start, {t: v if t in _LISTS else "\n".join(v) for t, v in work.items()}
            fields = {}
        if found and (fields or found[1] == opener):
            start, tag = start if fields else number, synonyms.get(found[1], found[1])
            fields.setdefault(tag, []).append([found[2].strip()])
        elif found and found[1] not in (closer, "FN", "VR", "EF"):
            ledger.bad(number, f"expected a record that starts with {opener}", line)
        elif not fields:
            ledger.skip("title" if line.strip() else "blank", not (found and found[1] == closer))
        elif line.strip() and tag in _LISTS and format != "medline":
            fields[tag].append([line.strip()])
        elif line.strip():
            fields[tag][-1].append(line.strip())


def _entries(blocks: Iterable[Block], ledger: Ledger) -> Works:
    import logging

    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.middlewares.names import split_multiple_persons_names

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # the ledger tells of bad entries
    blocks = list(blocks)
    for entry in parse_string(b"".join(block.data for block in blocks).decode()).blocks:
        place = blocks[0].first + (entry.start_line or 0)
        if isinstance(entry, model.ParsingFailedBlock) and not entry.ignore_error_block:
            ledger.bad(place, "expected a whole BibTeX entry", entry.raw, "Check its braces.")
        entry = getattr(entry, "ignore_error_block", entry)  # as one whose key comes twice
        if isinstance(entry, model.Entry):
            work: dict[str, Any] = {f.key.lower(): _plain(str(f.value)) for f in entry.fields}
            for field in (f for f in entry.fields if f.key.lower() in ("author", "editor")):
                people = split_multiple_persons_names(str(field.value))
                work[field.key.lower()] = [_plain(name) for name in people if name != "others"]
            yield place, work | {"entry_type": entry.entry_type, "key": entry.key}


def _plain(latex: str) -> str:
    if "\\" in latex:
        latex = _AROUND_WORDS.sub("", latex)
        with suppress(Exception):  # LaTeX that pylatexenc cannot follow stays as it is
            latex = _from_latex()(re.sub(r"(?<!\\)([%&])", r"\\\1", latex))  # often left bare
    return " ".join(latex.replace("{", "").replace("}", "").split())


@cache
def _from_latex() -> Callable[[str], str]:
    from pylatexenc import latex2text, latexwalker

    macros = latexwalker.get_default_latex_context_db()  # else it is built for each call
    return partial(latex2text.LatexNodes2Text().latex_to_text, latex_context=macros)
