"""How text becomes tokens, and which words make the vocabulary."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, field_validator, model_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from warploom.access import Access
from warploom.params.base import Flag, Params

MAX_WORDS = 1_000_000  # in a vocabulary
MAX_SPELLINGS = 20_000_000  # distinct words in a corpus, before any is dropped

# What `min_documents` and `max_share` are when left out. The later ones are for small corpora.
MIN_DOCUMENTS = (3, 2, 1)
MAX_SHARES = (0.25, 0.5, 1.0)

Language = Literal[
    "en", "ar", "cs", "da", "de", "el", "es", "fi", "fr", "hi", "hu", "it", "ja",
    "nl", "no", "pl", "pt", "ro", "ru", "sv", "th", "tr", "uk", "vi", "zh",
]  # fmt: skip

_KEEPING = {
    *("languages", "stop_words", "keep_numbers", "min_length", "max_length"),
    *("min_documents", "max_share", "max_words", "stem"),
}


class TokenParams(Params):
    """The tokeniser and the vocabulary's limits."""

    heading = "Words"

    languages: Literal["auto"] | tuple[Language, ...] = Field(
        "auto",
        title="Languages",
        description="Whose function words to drop: auto, none, or codes such as en,de.",
    )
    stop_words: Annotated[
        tuple[str, ...], Flag(help="A file of more words to drop.", is_file=True)
    ] = Field((), title="Stop words", description="More words to drop, or a file that lists them.")
    phrases: bool = Field(
        False, title="Phrases", description='Join frequent pairs, such as "machine learning".'
    )
    token_pattern: str | None = Field(
        None,
        min_length=1,
        title="Token pattern",
        description=r"A regular expression whose matches are the tokens, such as \S+.",
    )
    normalise: Literal["NFC", "NFKC", "none"] = Field(
        "NFC",
        title="Unicode form",
        description="NFC, NFKC (which also unfolds ligatures and wide letters) or none.",
    )
    keep_case: bool = Field(False, title="Keep case", description="Do not lower the case.")
    keep_numbers: bool = Field(
        False, title="Keep numbers", description="Keep words of digits alone, such as 1984."
    )
    keep_markup: bool = Field(
        False,
        title="Keep markup",
        description="Keep the words in web and e-mail addresses, HTML tags and entities.",
    )
    keep_mentions: bool = Field(False, title="Keep mentions", description="Keep @names.")
    stem: bool = Field(
        False, title="Stem", description="Fold the forms of a word into the commonest one."
    )
    min_length: int = Field(
        2, ge=1, title="Shortest word", description="Drop words with fewer characters."
    )
    max_length: int = Field(
        64, ge=1, title="Longest word", description="Drop words with more characters."
    )
    min_documents: int | None = Field(
        None,
        ge=1,
        title="Fewest documents",
        description=f"Drop words that are in fewer documents. Left out: {MIN_DOCUMENTS[0]}, "
        "or fewer in a small corpus.",
    )
    max_share: float | None = Field(
        None,
        gt=0,
        le=1,
        title="Largest share of documents",
        description="Drop words that are in a larger share of the documents. "
        f"Left out: {MAX_SHARES[0]}, or more in a small corpus.",
    )
    max_words: int = Field(
        250_000,
        ge=1,
        le=MAX_WORDS,
        title="Largest vocabulary",
        description="Keep at most this many words: those in the most documents.",
    )

    _files: tuple[Path, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _note_file(cls, given: Any, build: ModelWrapValidatorHandler[Self]) -> Self:
        params = build(given)
        if isinstance(given, Mapping) and isinstance(
            file := given.get("stop_words"), str | PathLike
        ):
            params._files = (Path(file).absolute(),)
        return params

    @classmethod
    def of_model(cls, tokeniser: Mapping[str, Any] | None) -> Self:
        """The settings that a model was trained with. If they name no cleaning, it had none."""
        settings = (tokeniser or {}).get("settings", {})
        return cls.checked({"keep_markup": True, "keep_mentions": True, **settings})

    @property
    def access(self) -> Access:
        """Who may read the file of stop words, which is copied into what is stored."""
        return Access.of(self._files)

    @field_validator("languages", mode="before")
    @classmethod
    def _split_codes(cls, value: object) -> object:
        if isinstance(value, list | tuple):
            value = ",".join(map(str, value)) or "none"
        if not isinstance(value, str) or value == "auto":
            return value
        return () if value == "none" else [code.strip().lower() for code in value.split(",")]

    @field_validator("languages")
    @classmethod
    def _once_each(cls, codes: str | tuple[str, ...]) -> str | tuple[str, ...]:
        return codes if isinstance(codes, str) else tuple(dict.fromkeys(codes))

    @field_validator("stop_words", mode="before")
    @classmethod
    def _read_file(cls, value: object) -> object:
        """The words are kept, not the path: a stored model must not depend on the file."""
        if not isinstance(value, str | PathLike):
            return () if value is None else value
        try:
            data = Path(value).read_bytes()
        except OSError as error:
            cure = "give a list or a file of words to drop besides the languages' function words"
            raise ValueError(f"that file cannot be read ({error.strerror}); {cure}") from None
        try:
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
        lines = (line for line in text.splitlines() if not line.startswith("# "))
        return [word for line in lines for word in line.replace(",", " ").split()]

    @field_validator("stop_words")
    @classmethod
    def _in_order(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        """Equal lists make equal options, so that a stored step is reused."""
        return tuple(sorted(set(words)))

    @field_validator("token_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        """pydantic has the regex engine that Polars has, and is loaded already."""
        try:
            SchemaValidator(core_schema.str_schema(pattern=pattern))
        except SchemaError as error:
            reason = str(error).splitlines()[-1].split("rror: ")[-1]
            raise ValueError(f"it is no regular expression in Rust's syntax: {reason}") from None
        return pattern

    @model_validator(mode="after")
    def _some_length(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError(f"min_length is above max_length, which is {self.max_length}")
        return self

    def cutting(self) -> dict[str, Any]:
        """The options that decide how text is cut into tokens, as opposed to which are kept."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=_KEEPING)
