"""The `warploom` command. Each subcommand's module is imported only when it is used."""

import gc
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from warploom.cli import console
from warploom.errors import InputError, WarploomError

# Name -> where it is defined, under warploom.cli, and its line in `warploom --help`.
COMMANDS = {
    "triangles": ("triangles:triangles", "Count the triangles in edge lists, at once."),
    "groups": ("groups:groups", "Find the tight groups in edge lists, at once."),
    "topics": ("topics:topics", "Find the topics of documents, at once."),
    "inspect": ("inspect:inspect", "Show what would be read from a file, and why."),
    "run": ("run:run", "Run the pipeline on text, edges or both, and commit a version."),
    "demo": ("run:demo", "Run the pipeline on this Python's standard library."),
    "serve": ("serve:serve", "Serve pipelines on their schedules, with the Prefect UI."),
    "versions": ("store:versions", "List a pipeline's versions."),
    "show": ("store:show", "Summarise a version."),
    "diff": ("store:diff", "Say what changed between two versions."),
    "promote": ("store:promote", "Point an alias at a version, or roll back."),
    "export": ("store:export", "Write a version's tables to a folder."),
    "verify": ("upkeep:verify", "Check every stored byte."),
    "gc": ("upkeep:gc", "Remove old versions and unused files."),
    "report": ("report:report", "Draw a version as one HTML file."),
    "find": ("find:find", "Find documents by their words, or those like a given one."),
    "infer": ("infer:infer", "Apply a topic model to new documents."),
    "label": ("store:label", "Name a topic."),
    "tune": ("tune:app", "Retrain the GCN that chooses kernel configs."),
    "doctor": ("doctor:doctor", "Check the GPU, the store and the server."),
}


class _Dash(str):
    """A lone dash, for standard input. cyclopts takes what starts with a dash for an option."""

    def startswith(self, *_: object) -> bool:
        return False


class _Stopped(KeyboardInterrupt):
    """A signal to end. It unwinds as Ctrl-C does, so that temporary copies of inputs go too."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


def _stop(number: int, _frame: object) -> None:
    raise _Stopped(number)


def _version() -> str:
    from importlib.metadata import version

    return version("warploom")


def make_app() -> App:
    app = App(
        name="warploom",
        help="Fresh topics and triangle statistics from text and graphs.",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, (target, summary)) in enumerate(COMMANDS.items()):
        app.command(f"warploom.cli.{target}", name=name, help=summary, sort_key=order)
    return app


def execute(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    given = sys.argv[1:] if arguments is None else arguments
    arguments = [_Dash(each) if each == "-" else each for each in given]
    try:
        with console.reporting():
            make_app()(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        error.verbose = False
        return console.fail(InputError(str(error), "Add --help to see the options."))
    except WarploomError as error:
        return console.fail(error)
    except MemoryError:
        hint = "Free some, or give --memory-limit, under which the job is split."
        return console.fail(WarploomError("This host ran out of memory.", hint))
    except KeyboardInterrupt as stop:
        return _status_after(stop)
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as pydantic wraps one
            return _status_after(error.__cause__)
        raise
    return 0


def _status_after(stop: KeyboardInterrupt) -> int:
    return 128 + (stop.signal if isinstance(stop, _Stopped) else signal.SIGINT)


def _keep_pandas_out() -> None:
    """PyArrow imports pandas, if it is installed, in case a list is a Series. Here none is."""
    import pyarrow as pa

    class Absent:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, absent := Absent())
    pa.array([])  # it looks only once
    sys.meta_path.remove(absent)


def main() -> None:
    # Imports make many objects and no garbage: looking through them is a fifth of a short command.
    gc.set_threshold(100_000)
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored
            signal.signal(number, _stop)
    # Threads that parse and hash take Python's lock briefly but often, and wait this long for it.
    sys.setswitchinterval(0.001)
    if sys.argv[1:2] in (["run"], ["topics"], ["triangles"]) and "pandas" not in sys.modules:
        _keep_pandas_out()  # a third of a second
    status = execute()
    gc.freeze()
    sys.exit(status)
