"""Arguments that several commands share, and that are no options of the library."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.options import Options
from warploom.errors import InputError
from warploom.params.inputs import FileInput, TextInput
from warploom.params.pipeline import Pipeline

Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
Paths = Annotated[str, Parameter(help=FileInput.model_fields["paths"].description)]
StoreFlag = Annotated[
    str | None, Parameter(name="--store", help=Pipeline.model_fields["store"].description)
]


def text_files(paths: Sequence[str], options: Options) -> TextInput:
    if not paths:
        raise InputError("No text was given.", "Name a file or folder, such as articles.jsonl.")
    return options.params(TextInput, paths=paths)
