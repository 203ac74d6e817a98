"""Which files to read, and how. Whatever is left unset is found from the files themselves."""

import re
from os import PathLike, fspath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from warploom.params.base import Flag, Params

_Bibliography = Literal["ris", "medline", "web-of-science", "bibtex"]
_Counted = Literal["uci", "lda-c", "matrix-market"]
_Numbered = Literal["matrix-market", "metis", "dimacs", "pajek"]
EdgeFormat = Literal[
    "table", "json", _Numbered, "adjacency-list", "matrix", "graphml", "gexf", "gml", _Bibliography
]
TextFormat = Literal["lines", "files", "table", "json", "mallet", _Counted, _Bibliography]

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


def _as_text(value: object) -> object:
    if isinstance(value, PathLike):
        return fspath(value)
    return str(value) if type(value) is int else value


def _as_several(value: object) -> object:
    return (value,) if isinstance(value, str | int | PathLike) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_several)]


class FileInput(Params):
    """What edge files and text files have in common."""

    heading = "Reading files"

    paths: Annotated[Names, Flag("")] = Field(
        (), title="Paths", description="Files, folders, globs, s3:// paths, or - for stdin."
    )
    separator: str | None = Field(
        None,
        title="Separator",
        description="What separates fields: one character, tab, or space for any whitespace.",
    )
    header: bool | None = Field(
        None, title="Header", description="Whether a table's first row names its columns."
    )
    skip_lines: int | None = Field(
        None, ge=0, title="Lines to skip", description="How many lines stand above the data."
    )
    comment: str | None = Field(
        None,
        max_length=8,
        title="Comment mark",
        description="What starts a comment line in a table, or none.",
    )
    quotes: bool | None = Field(
        None, title="Quotes", description="Whether quotes enclose a table's cells, or are text."
    )
    encoding: str | None = Field(
        None, title="Encoding", description="The text encoding, such as cp1251 or shift_jis."
    )
    sheet: Name | None = Field(None, title="Sheet", description="The sheet of an xlsx workbook.")
    records: str | None = Field(
        None,
        title="Records",
        description="Where the list of records is in nested JSON, such as data or response.docs.",
    )
    time_column: Name | None = Field(
        None, title="Time column", description="When each row happened: a year, date or time."
    )
    deleted_column: Name | None = Field(
        None,
        title="Deleted column",
        description="A true value in this column removes that document, or that edge.",
    )
    bad_lines: Literal["stop", "skip"] = Field(
        "stop",
        title="Bad lines",
        description="stop at a line that cannot be read, or skip, count and keep it.",
    )

    @property
    def marks(self) -> dict[str, str]:
        """The columns of times and of deletions that were named, by their roles."""
        named = {"time": self.time_column, "deleted": self.deleted_column}
        return {role: name for role, name in named.items() if name}

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is not None:
            separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise ValueError("it should be one character, `tab` or `space`")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise ValueError("it should name an encoding, such as utf-8 or cp1251") from None
        return encoding


class EdgeInput(FileInput):
    """Files of edges."""

    format: Annotated[EdgeFormat | None, Flag("--edge-format")] = Field(
        None, title="Edge format", description="The format of the edge files."
    )
    source_column: Name | None = Field(
        None,
        title="Source column",
        description="The column of each edge's first end: its name, or its number from 1.",
    )
    target_column: Name | None = Field(
        None, title="Target column", description="The column of each edge's other end."
    )
    split: str | None = Field(
        None,
        min_length=1,
        title="Split",
        description="An end's cell is a list joined by this text. An empty one gives no edge.",
    )
    target_pattern: str | None = Field(
        None,
        title="Target pattern",
        description=r"The targets are this pattern's matches in their column, such as @(\w+).",
    )
    together_column: Name | None = Field(
        None,
        title="Together column",
        description="An edge joins each pair in this column's cell: co-authors, hashtags.",
    )

    @property
    def lists(self) -> bool:
        """Whether a cell may give several ids."""
        return bool(self.split or self.target_pattern or self.together_column)

    @field_validator("split")
    @classmethod
    def _as_typed(cls, split: str | None) -> str | None:
        return {"\\n": "\n", "\\t": "\t"}.get(split or "", split)

    @field_validator("target_pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"it is no regular expression ({error})") from None
        return pattern

    @model_validator(mode="after")
    def _one_kind_of_edge(self) -> Self:
        if self.together_column and (self.source_column or self.target_column):
            raise ValueError("give together_column, or source_column and target_column, not both")
        return self


class TextInput(FileInput):
    """Files of documents."""

    format: Annotated[TextFormat | None, Flag("--text-format")] = Field(
        None,
        title="Text format",
        description="The format of the text files. lines: a document per line; files: per file.",
    )
    id_column: Name | None = Field(
        None,
        title="Id column",
        description="The column of document ids: its name, or its number from 1.",
    )
    vertex_column: Name | None = Field(
        None,
        title="Vertex column",
        description="The column of the vertex that a document belongs to, such as its author.",
    )
    text_columns: Annotated[Names, Flag("--text-column")] = Field(
        (), title="Text columns", description="The column of text. Several are joined."
    )
    tokens_column: Name | None = Field(
        None,
        title="Tokens column",
        description="A column of your own tokens, as lists or separated by spaces.",
    )
    keep_columns: Annotated[Names, Flag("--keep-column")] = Field(
        (),
        title="Columns to keep",
        description="Columns, such as a date, that travel with each document to the output.",
    )
    compare_column: Names = Field(
        (),
        title="Columns to compare",
        description="A column whose values are compared by their topics, such as a country.",
    )
    vectors_column: Name | None = Field(
        None, title="Vectors column", description="A column of embeddings, to inform the topics."
    )
    duplicates: Literal["last", "keep"] | None = Field(
        None,
        title="Duplicates",
        description="If an id comes again with other content: the last file wins, or both stay.",
    )
    vocabulary_file: Name | None = Field(
        None, title="Vocabulary file", description="The words of a counted corpus, one a line."
    )

    @property
    def kept(self) -> tuple[str, ...]:
        """The columns that travel with each document."""
        return *self.keep_columns, *self.compare_column, *filter(None, [self.vectors_column])
