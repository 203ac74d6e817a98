"""`warploom tune`: retrain the GCN for your own GPU and graphs, and see what it is worth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from warploom.cli import console
from warploom.cli.flags import ComputeFlags, Json, StoreFlag, described, those_set
from warploom.cli.input_flags import EdgeFlags, InputFlags, Paths
from warploom.errors import GateError, InputError
from warploom.params.inputs import EdgeInput
from warploom.params.tuning import TIMINGS, MeasureParams, Task, TrainParams, Tuning

app = App(name="tune", help="Retrain the GCN that chooses kernel configs.")

Graphs = Annotated[str, Parameter(help="Files, folders or globs. Each file is one graph.")]
TimingsFlag = Annotated[Path, Parameter(help=Tuning.model_fields["timings"].description)]
WeightsFlag = Annotated[
    Path | None,
    Parameter(help="A file from `tune train`. Default: $WARPLOOM_WEIGHTS, else the shipped ones."),
]


@Parameter(name="*", group="What to measure")
@dataclass(frozen=True)
class MeasureFlags:
    text: Annotated[list[str] | None, described(MeasureParams, "text")] = None
    manifest: Annotated[str | None, described(MeasureParams, "manifest")] = None
    generated: Annotated[int | None, described(MeasureParams, "generated")] = None
    scaled: Annotated[int | None, described(MeasureParams, "scaled")] = None
    corpora: Annotated[int | None, described(MeasureParams, "corpora")] = None
    smallest: Annotated[int | None, described(MeasureParams, "smallest")] = None
    largest: Annotated[int | None, described(MeasureParams, "largest")] = None
    minutes: Annotated[float | None, described(MeasureParams, "minutes")] = None
    gpu: Annotated[int | None, described(MeasureParams, "gpu")] = None

    def params(self, graphs: tuple[str, ...], reading: InputFlags) -> MeasureParams:
        edges = {"paths": graphs, **reading.edges()}
        text = {"paths": self.text or (), **reading.text()}
        return MeasureParams.checked(those_set(vars(self)) | {"edges": edges, "text": text})


@Parameter(name="*", group="Training")
@dataclass(frozen=True)
class TrainFlags:
    task: Annotated[Task | None, described(TrainParams, "task")] = None
    steps: Annotated[int | None, described(TrainParams, "steps")] = None
    seed: Annotated[int | None, described(TrainParams, "seed")] = None
    held_out: Annotated[list[str] | None, described(TrainParams, "held_out")] = None

    def params(self) -> TrainParams:
        return TrainParams.checked(those_set(vars(self)))


_MEASURING, _TRAINING, _READING = MeasureFlags(), TrainFlags(), InputFlags()
_EDGES = EdgeFlags()


@app.command(sort_key=0)
def measure(
    *graphs: Graphs,
    timings: TimingsFlag = Path(TIMINGS),
    what: MeasureFlags = _MEASURING,
    reading: InputFlags = _READING,
    json: Json = False,
) -> None:
    """Time every config on this GPU, on each graph file. A rerun goes on where it stopped."""
    from warploom.api import measuring

    summary = measuring.measure(what.params(graphs, reading), timings).summary()
    if json:
        return console.print_json(summary | {"timings": str(timings)})
    console.say(f"Measured {summary['measured']:,}; {timings} already had {summary['resumed']:,}.")
    if summary["too_large"]:
        console.say(f"Left out {summary['too_large']:,} that did not fit in memory.")
    if summary["remaining"]:
        console.say(f"The time ran out with {summary['remaining']:,} left. Run again to go on.")


@app.command(sort_key=1)
def train(
    *timings: Annotated[Path, Parameter(help=f"What `tune measure` wrote. Default: {TIMINGS}.")],
    out: Annotated[Path, Parameter(help="The file to write.")] = Path("weights.safetensors"),
    training: TrainFlags = _TRAINING,
    json: Json = False,
) -> None:
    """Train weights on files of timings, and judge them on held-out families. Needs no GPU."""
    from warploom.api import tuning
    from warploom.autotune.choosing import VARIABLE, weights_for
    from warploom.autotune.timings import read_timings, writing

    if out.suffix != ".safetensors":
        raise InputError(f"{out} is no name for weights.", "End it in .safetensors.")
    params, measured = training.params(), read_timings(timings or [Path(TIMINGS)])
    first, *_ = measured = tuning.of_task(measured, params.task)
    current = weights_for(first.task, first.gpu)  # may fail, and should before the work
    weights = tuning.train(measured, params)
    summary = tuning.compare(measured, weights, current)
    with writing(out):
        weights.save(out)
    if json:
        return console.print_json(summary | {"weights": str(out)})
    _print_training(summary)
    console.say(f"\nTo use the new weights, set {VARIABLE} to {out.resolve()}")


@app.command(sort_key=2)
def evaluate(
    *graphs: Graphs,
    timings: Annotated[
        Path | None, Parameter(help="Keep the graphs' timings here. Alone: judge on this file.")
    ] = None,
    weights: WeightsFlag = None,
    task: Annotated[Task | None, described(TrainParams, "task")] = None,
    unseen: Annotated[bool, Parameter(help="Leave out the families it was trained on.")] = False,
    what: MeasureFlags = _MEASURING,
    reading: InputFlags = _READING,
    json: Json = False,
) -> None:
    """Compare the GCN's choices with the best configs, and with simpler ways of choosing."""
    from warploom.api import measuring, tuning
    from warploom.autotune.network import Weights
    from warploom.autotune.timings import read_timings

    params, given = what.params(graphs, reading), Weights.load(weights) if weights else None
    if timings and not params.anything:
        measured = read_timings([timings])
    else:
        measured = measuring.measure(params, timings).timings
    summary = tuning.evaluate(measured, given, task, unseen=unseen)
    if json:
        return console.print_json(summary)
    seen = f"{summary['seen_in_training']:,} of them from families that the GCN was trained on"
    console.say(f"{summary['inputs']:,} inputs on {summary['gpu']}, {seen}\n")
    _print_slowdowns(summary)


@app.command(sort_key=3)
def predict(
    *graph: Paths,
    weights: WeightsFlag = None,
    device: Annotated[str | None, Parameter(help="auto, cpu, cuda or a GPU's number.")] = None,
    reading: EdgeFlags = _EDGES,
    json: Json = False,
) -> None:
    """Say which config the GCN would count a graph's triangles with. Needs no GPU."""
    from warploom.api import tuning
    from warploom.autotune.network import Weights
    from warploom.gpu_kernels.devices import choose_devices
    from warploom.readers.edges import read_edges

    where = choose_devices(ComputeFlags(device).params().device)[0]
    given = Weights.load(weights) if weights else None
    edges, _ = read_edges(EdgeInput.checked({"paths": graph, **reading.given()}))
    summary = tuning.predict(edges, where, given)
    if json:
        return console.print_json(summary)
    best, *others = summary["ranking"]
    console.say(f"{best}, for {summary['edges']:,} edges on {summary['weights_gpu']}")
    console.say(f"Runners-up: {', '.join(others[:3]) or 'none'}")
    console.say(f"The rule would choose {summary['rule']}.")


@app.command(sort_key=4)
def run(
    *graphs: Graphs,
    timings: TimingsFlag = Path(TIMINGS),
    store: StoreFlag = None,
    what: MeasureFlags = _MEASURING,
    training: TrainFlags = _TRAINING,
    reading: InputFlags = _READING,
    json: Json = False,
) -> None:
    """Measure, train and commit as a Prefect flow. Better weights are promoted in the store."""
    measuring = what.params(graphs, reading)
    params = Tuning(timings=str(timings), measure=measuring, train=training.params(), store=store)

    from warploom.api.pipeline_file import refuse_secrets

    refuse_secrets({"store": store, **measuring.model_dump()})

    from warploom.flows.running import connected
    from warploom.flows.tuning import retrain

    with connected():
        summary = retrain(params)
    version = f"{summary['name']}@{summary['version']}"
    if json:
        console.print_json(summary)
    else:
        _print_training(summary["tuning"])
        console.say(f"\nCommitted {version}{', and promoted it' if summary['passed'] else ''}.")
    if not summary["passed"]:
        raise GateError(
            f"{version} was not promoted: {summary['gates'][0]['message']}.",
            hint="The choice in use stays. Measure more graphs, and run again.",
        )


def _print_training(summary: dict[str, Any]) -> None:
    families = f"{len(summary['trained_on']):,} families"
    console.say(f"Trained {summary['task']} weights for {summary['gpu']} on {families}.")
    console.say(
        f"On {summary['inputs']:,} inputs of {len(summary['held_out']):,} other families:\n"
    )
    _print_slowdowns(summary)


def _print_slowdowns(summary: dict[str, Any]) -> None:
    within, worst = summary["within_a_quarter"], summary["worst"]
    console.print_table(
        ["chosen by", "slowdown", "within 1.25", "worst"],
        [
            [way, f"{slowdown:.3f}", f"{within[way]:.0%}", f"{worst[way]:.2f}"]
            for way, slowdown in summary["slowdown"].items()
        ],
    )
