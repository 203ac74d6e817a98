"""The arguments that `topics`, `infer` and `run` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from warploom.cli.flags import described, those_set
from warploom.cli.input_flags import TextFlags
from warploom.errors import InputError
from warploom.params.inputs import TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams


def text_files(paths: Sequence[str], reading: TextFlags | None) -> TextInput:
    if not paths:
        raise InputError("No text was given.", "Name a file or folder, such as articles.jsonl.")
    return TextInput.checked({"paths": paths, **(reading or TextFlags()).given()})


@Parameter(name="*", group="Topics")
@dataclass(frozen=True)
class TopicFlags:
    topics: Annotated[str | None, described(LdaParams, "topics")] = None
    iterations: Annotated[int | None, described(LdaParams, "iterations")] = None
    seed: Annotated[int | None, described(LdaParams, "seed")] = None
    alpha: Annotated[float | None, described(LdaParams, "alpha")] = None
    beta: Annotated[float | None, described(LdaParams, "beta")] = None
    sampler: Annotated[str | None, described(LdaParams, "sampler")] = None

    def given(self) -> dict[str, object]:
        """The flags that were set, as options of `LdaParams`."""
        return those_set(vars(self))

    def params(self) -> LdaParams:
        return LdaParams.checked(self.given())


@Parameter(name="*", group="Words")
@dataclass(frozen=True)
class TokenFlags:
    languages: Annotated[str | None, described(TokenParams, "languages")] = None
    stop_words: Annotated[str | None, Parameter(help="A file of more words to drop.")] = None
    phrases: Annotated[bool | None, described(TokenParams, "phrases")] = None
    token_pattern: Annotated[str | None, described(TokenParams, "token_pattern")] = None
    normalise: Annotated[str | None, described(TokenParams, "normalise")] = None
    keep_case: Annotated[bool | None, described(TokenParams, "keep_case")] = None
    keep_numbers: Annotated[bool | None, described(TokenParams, "keep_numbers")] = None
    min_length: Annotated[int | None, described(TokenParams, "min_length")] = None
    max_length: Annotated[int | None, described(TokenParams, "max_length")] = None
    min_documents: Annotated[int | None, described(TokenParams, "min_documents")] = None
    max_share: Annotated[float | None, described(TokenParams, "max_share")] = None
    max_words: Annotated[int | None, described(TokenParams, "max_words")] = None

    def given(self) -> dict[str, object]:
        """The flags that were set, as options of `TokenParams`."""
        return those_set(vars(self))

    def params(self) -> TokenParams:
        return TokenParams.checked(self.given())
