"""Writes the reference's tables of options from warploom.params: python -m tests.option_tables"""

from pathlib import Path

from warploom.params.base import flag_of, table_of
from warploom.params.inputs import FileInput
from warploom.params.pipeline import TABLES, ScheduledPipeline
from warploom.params.tuning import MeasureParams, TrainParams

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"
START, END = "<!-- options -->\n", "<!-- /options -->\n"
NO_FLAG = {"schedule"}  # only a pipeline file has it


def groups():
    """Each table's title, its model, and the keys that an earlier table has shown."""
    yield "The top of a pipeline file", ScheduledPipeline, {"gates"}
    yield "`[text]` and `[edges]`", FileInput, ()
    for name, model in TABLES.items():
        yield f"`[{name}]`", model, FileInput.model_fields if issubclass(model, FileInput) else ()
    yield "`tune measure`", MeasureParams, ()
    yield "`tune train`", TrainParams, ()


def row(model, key):
    field = model.model_fields[key]
    flag = "" if key in NO_FLAG else flag_of(model, key).name
    may_be_off = field.annotation == bool | None or field.default is True
    flags = [flag, f"--no-{flag[2:]}"] if may_be_off else [flag]
    default = f"`{field.default}`" if type(field.default) in (int, float, str) else ""
    if isinstance(field.default, bool):
        default = "on" if field.default else "off"
    shown = ", ".join(f"`{each}`" for each in flags if each)
    cells = [shown, f"`{key}`", default, escaped(field.description)]
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells) + "\n"


def escaped(text):
    return "".join(f"\\{c}" if c in "\\|*<$" else c for c in text)


def tables():
    text = ""
    for title, model, left_out in groups():
        text += f"\n### {title}\n\n| Flag | Key | Default | Help |\n| --- | --- | --- | --- |\n"
        for key, field in model.model_fields.items():
            if key not in left_out and not table_of(field):
                text += row(model, key)
    return text + "\n"


def renewed(page):
    before, rest = page.split(START)
    return before + START + tables() + END + rest.split(END)[1]


if __name__ == "__main__":
    REFERENCE.write_text(renewed(REFERENCE.read_text(encoding="utf-8")), encoding="utf-8")
