"""The base of all option models: frozen, strict about names, and refusing in plain words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from warploom.errors import InputError

_FROM_KEY = "--"
_OURS = "Value error, "  # how pydantic starts the message of a validator's ValueError


@dataclass(frozen=True)
class Flag:
    """Annotates a field whose flag is not just its key with dashes."""

    name: str = _FROM_KEY  # "" for a field that has no flag
    help: str = ""
    is_file: bool = False  # the flag names a file that holds the field's list


class Params(BaseModel):
    """A group of options. Each field is a pipeline key, a flag, a keyword and a field in the UI.

    Its description is its help text there, and in the manual.
    """

    heading: ClassVar[str] = "Options"  # above the flags in --help

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_stray_truth(cls, value: object, info: ValidationInfo) -> object:
        """pydantic would take `iterations = true` for 1."""
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError("it should not be true or false")
        return value

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """`checked`, for those of a call's keywords that are this group's."""
        return cls.checked({k: value for k, value in keywords.items() if k in cls.model_fields})

    @classmethod
    def checked(cls, options: Mapping[str, Any], where: str = "") -> Self:
        """Build from a user's options, or raise an InputError that names the key at fault."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise explain(error, cls, where) from None


def flag_of(model: type[Params], key: str) -> Flag:
    """An option's flag. A table, such as a pipeline's [topics], has none."""
    field = model.model_fields[key]
    flag = next((each for each in field.metadata if isinstance(each, Flag)), Flag())
    if flag.name == _FROM_KEY:
        return replace(flag, name="" if table_of(field) else f"--{key.replace('_', '-')}")
    return flag


def table_of(field: FieldInfo) -> type[Params] | None:
    """The model of a field that is a table of options."""
    kinds = (field.annotation, *get_args(field.annotation))
    return next((k for k in kinds if isinstance(k, type) and issubclass(k, Params)), None)


def explain(error: ValidationError, model: type[Params], where: str = "") -> InputError:
    """The first fault in `error`, with its key and, for an unknown key, the nearest valid one."""
    faults = error.errors()
    location = faults[0]["loc"]
    path: list[str] = []
    # A location also holds the branches of unions that were tried; keep the keys alone.
    for part in map(str, location):
        if part not in model.model_fields:
            break
        path.append(part)
        if not (table := table_of(model.model_fields[part])):
            break
        model = table
    place = f"{where}: " if where else ""
    if faults[0]["type"] == "extra_forbidden":
        unknown = str(location[-1])
        nearest = get_close_matches(unknown, model.model_fields, n=1)
        valid = f"Valid keys: {', '.join(model.model_fields)}."
        key = ".".join(map(str, location))
        return InputError(
            f"{place}unknown key {key!r}.", f"Did you mean {nearest[0]!r}?" if nearest else valid
        )
    reasons = dict.fromkeys(
        _reworded(fault["msg"]) for fault in faults if fault["loc"][: len(path)] == tuple(path)
    )
    reason = ", or ".join(reasons)
    if not path:
        return InputError(f"{place}{reason}.")
    if faults[0]["type"] == "missing":
        return InputError(f"{place}{'.'.join(path)} is missing.", "Give it a value.")
    return InputError(f"{place}{'.'.join(path)} cannot be {faults[0]['input']!r}: {reason}.")


def _reworded(reason: str) -> str:
    """pydantic's sentence as a clause. Our own validators' are clauses, and may quote the user."""
    if reason.startswith(_OURS):
        return reason.removeprefix(_OURS)
    reason = re.sub(r", unable to parse .*|\.$", "", reason)
    return re.sub(r"^\w+ should", "it should", reason)
