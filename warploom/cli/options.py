"""Makes a command's flags from the option models in `warploom.params`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from cyclopts import Parameter
from pydantic.fields import FieldInfo

from warploom.params.base import Params, flag_of

Model = TypeVar("Model", bound=Params)
Command = Callable[..., None]


@dataclass(frozen=True)
class Options:
    """The flags that were given, by their names."""

    flags: Mapping[str, Any]

    def given(self, model: type[Params]) -> dict[str, Any]:
        """Those that are this model's, by its keys."""
        names = {key: flag_of(model, key).name for key in model.model_fields}
        return {key: self.flags[name] for key, name in names.items() if name in self.flags}

    def params(self, model: type[Model], **more: Any) -> Model:
        return model.checked(self.given(model) | more)


def with_options(*models: type[Params], only: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command a flag for each option of these models. It receives them as `options`.

    Models that have an option in common share its flag. `only` keeps just the keys that it lists.
    """

    def decorate(command: Command) -> Command:
        added = {
            flag.name: _parameter(model, key)
            for model in models
            for key in model.model_fields
            if (flag := flag_of(model, key)).name and (not only or key in only)
        }

        @wraps(command)
        def called(*arguments: Any, **keywords: Any) -> None:
            flags = {name: keywords.pop(each.name, None) for name, each in added.items()}
            given = Options({name: value for name, value in flags.items() if value is not None})
            command(*arguments, options=given, **keywords)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *added.values()]
        called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        called.__annotations__ = {each.name: each.annotation for each in parameters}
        del called.__wrapped__  # or the flags would be read from the command's own signature
        return called

    return decorate


def _parameter(model: type[Params], key: str) -> inspect.Parameter:
    """The flag defaults to None, so that one left out overrules nothing in a pipeline file."""
    field, flag = model.model_fields[key], flag_of(model, key)
    default = f" Default: {field.default}." if type(field.default) in (int, float, str) else ""
    may_be_off = field.annotation == bool | None or field.default is True
    settings = Parameter(
        name=flag.name,
        help=flag.help or f"{field.description}{default}",
        group=model.heading,
        negative=f"--no-{flag.name[2:]}" if may_be_off else (),
    )
    kind: Any = str if flag.is_file else _typed_as(field)
    return inspect.Parameter(
        f"option_{flag.name[2:].replace('-', '_')}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, settings],
    )


def _typed_as(field: FieldInfo) -> Any:
    """What the command line parses. Whatever is not simple stays text, for the model to check."""
    union = get_origin(field.annotation) in (Union, UnionType)
    kinds = get_args(field.annotation) if union else (field.annotation,)
    kind, *others = (each for each in kinds if each is not NoneType)
    if others:
        return str
    if get_origin(kind) is tuple:
        return list[str]  # the flag may be repeated
    return kind if kind in (bool, int, float) or get_origin(kind) is Literal else str
