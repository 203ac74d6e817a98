"""An option is declared once: a field of a model is all that a flag needs."""

from typing import Annotated, Literal

from cyclopts import App
from pydantic import Field

from warploom.cli.options import with_options
from warploom.params.base import Flag, Params


class Made(Params):
    size: int = Field(3, description="How large.")
    mode: Literal["a", "b"] | None = Field(None, description="Which way.")
    colours: Annotated[tuple[str, ...], Flag("--colour")] = Field((), description="Which ones.")
    shiny: bool | None = Field(None, description="Whether it shines.")


def given(*arguments):
    found = []

    @with_options(Made)
    def command(*, options):
        found.append(options.params(Made))

    app = App(result_action="return_value")
    app.default(command)
    app(list(arguments), exit_on_error=False)
    return found


def test_each_field_is_a_flag():
    flags = ("--size", "5", "--mode", "b", "--colour", "red", "--colour", "blue", "--no-shiny")
    assert given(*flags) == [Made(size=5, mode="b", colours=("red", "blue"), shiny=False)]


def test_a_flag_that_is_left_out_sets_nothing():
    (made,) = given("--size", "3")
    assert made.model_fields_set == {"size"}


def test_the_help_is_the_field_s(capsys):
    given("--help")
    assert "How large. Default: 3." in capsys.readouterr().out
