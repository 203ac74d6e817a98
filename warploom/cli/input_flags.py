"""Flags that overrule what the readers find by themselves."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from warploom.cli.flags import described, those_set
from warploom.params.inputs import EdgeFormat, EdgeInput, FileInput, TextFormat, TextInput

Paths = Annotated[str, described(FileInput, "paths")]


@dataclass(frozen=True)
class _FileFlags:
    separator: Annotated[str | None, described(FileInput, "separator")] = None
    header: Annotated[bool | None, described(FileInput, "header", negative="--no-header")] = None
    skip_lines: Annotated[int | None, described(FileInput, "skip_lines")] = None
    comment: Annotated[str | None, described(FileInput, "comment")] = None
    encoding: Annotated[str | None, described(FileInput, "encoding")] = None
    sheet: Annotated[str | None, described(FileInput, "sheet")] = None
    bad_lines: Annotated[Literal["stop", "skip"] | None, described(FileInput, "bad_lines")] = None

    def _given(self, model: type[FileInput], format: str | None) -> dict[str, object]:
        flags = those_set(vars(self) | {"format": format})
        return {name: value for name, value in flags.items() if name in model.model_fields}


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True)
class EdgeFlags(_FileFlags):
    edge_format: Annotated[EdgeFormat | None, described(EdgeInput, "format")] = None
    source_column: Annotated[str | None, described(EdgeInput, "source_column")] = None
    target_column: Annotated[str | None, described(EdgeInput, "target_column")] = None

    def given(self) -> dict[str, object]:
        """The flags that were set, as options of `EdgeInput`."""
        return self._given(EdgeInput, self.edge_format)


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True)
class TextFlags(_FileFlags):
    text_format: Annotated[TextFormat | None, described(TextInput, "format")] = None
    id_column: Annotated[str | None, described(TextInput, "id_column")] = None
    text_columns: Annotated[
        list[str] | None, described(TextInput, "text_columns", name="--text-column")
    ] = None
    tokens_column: Annotated[str | None, described(TextInput, "tokens_column")] = None
    keep_columns: Annotated[
        list[str] | None, described(TextInput, "keep_columns", name="--keep-column")
    ] = None
    vocabulary_file: Annotated[str | None, described(TextInput, "vocabulary_file")] = None

    def given(self) -> dict[str, object]:
        """The flags that were set, as options of `TextInput`."""
        return self._given(TextInput, self.text_format)


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True)
class InputFlags(EdgeFlags, TextFlags):
    """Both sets, for a command that reads both kinds of file. Shared flags apply to both."""

    def edges(self) -> dict[str, object]:
        return EdgeFlags.given(self)

    def text(self) -> dict[str, object]:
        return TextFlags.given(self)
