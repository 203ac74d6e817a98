"""`warploom tune`: retrain the GCN for your own GPU and graphs, and see what it is worth."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from warploom.cli import console
from warploom.cli.arguments import Json, Paths, StoreFlag
from warploom.cli.options import Options, with_options
from warploom.errors import GateError, InputError
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.tuning import TIMINGS, MeasureParams, Task, TrainParams, Tuning

app = App(name="tune", help="Retrain the GCN that chooses kernel configs.")

Graphs = Annotated[str, Parameter(help="Files, folders or globs. Each file is one graph.")]
TimingsFlag = Annotated[Path, Parameter(help=Tuning.model_fields["timings"].description)]
WeightsFlag = Annotated[
    Path | None,
    Parameter(help="A file from `tune train`. Default: $WARPLOOM_WEIGHTS, else the shipped ones."),
]
Corpora = Annotated[
    list[str] | None, Parameter(help=MeasureParams.model_fields["text"].description)
]


def _to_measure(graphs: tuple[str, ...], text: list[str] | None, options: Options) -> MeasureParams:
    edges, texts = options.given(EdgeInput), options.given(TextInput)
    return options.params(
        MeasureParams, edges=edges | {"paths": graphs}, text=texts | {"paths": text or ()}
    )


@app.command(sort_key=0)
@with_options(MeasureParams, EdgeInput, TextInput)
def measure(
    *graphs: Graphs,
    timings: TimingsFlag = Path(TIMINGS),
    text: Corpora = None,
    options: Options,
    json: Json = False,
) -> None:
    """Time every config on this GPU, on each graph file. A rerun goes on where it stopped."""
    from warploom.pipeline import measuring

    summary = measuring.measure(_to_measure(graphs, text, options), timings).summary()
    if json:
        return console.print_json(summary | {"timings": str(timings)})
    console.say(f"Measured {summary['measured']:,}; {timings} already had {summary['resumed']:,}.")
    if summary["too_large"]:
        console.say(f"Left out {summary['too_large']:,} that did not fit in memory.")
    if summary["remaining"]:
        console.say(f"The time ran out with {summary['remaining']:,} left. Run again to go on.")


@app.command(sort_key=1)
@with_options(TrainParams)
def train(
    *timings: Annotated[Path, Parameter(help=f"What `tune measure` wrote. Default: {TIMINGS}.")],
    out: Annotated[Path, Parameter(help="The file to write.")] = Path("weights.safetensors"),
    options: Options,
    json: Json = False,
) -> None:
    """Train weights on files of timings, and judge them on held-out families. Needs no GPU."""
    from warploom.autotune.selection import VARIABLE, weights_for
    from warploom.autotune.timing_files import read_timings, writing
    from warploom.pipeline import tuning

    if out.suffix != ".safetensors":
        raise InputError(f"{out} is no name for weights.", "End it in .safetensors.")
    params, measured = options.params(TrainParams), read_timings(timings or [Path(TIMINGS)])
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
@with_options(MeasureParams, EdgeInput, TextInput)
def evaluate(
    *graphs: Graphs,
    timings: Annotated[
        Path | None, Parameter(help="Keep the graphs' timings here. Alone: judge on this file.")
    ] = None,
    weights: WeightsFlag = None,
    task: Annotated[
        Task | None, Parameter(help=TrainParams.model_fields["task"].description)
    ] = None,
    unseen: Annotated[bool, Parameter(help="Leave out the families it was trained on.")] = False,
    text: Corpora = None,
    options: Options,
    json: Json = False,
) -> None:
    """Compare the GCN's choices with the best configs, and with simpler ways of choosing."""
    from warploom.autotune.network import Weights
    from warploom.autotune.timing_files import read_timings
    from warploom.pipeline import measuring, tuning

    params, given = _to_measure(graphs, text, options), Weights.load(weights) if weights else None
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
@with_options(EdgeInput)
def predict(
    *graph: Paths,
    weights: WeightsFlag = None,
    device: Annotated[str, Parameter(help="auto, cpu, cuda or a GPU's number.")] = "auto",
    options: Options,
    json: Json = False,
) -> None:
    """Say which config the GCN would count a graph's triangles with. Needs no GPU."""
    from warploom.autotune.network import Weights
    from warploom.gpu_kernels.devices import choose_devices
    from warploom.pipeline import tuning
    from warploom.readers.edges import read_edges

    where = choose_devices(ComputeParams.checked({"device": device}).device)[0]
    given = Weights.load(weights) if weights else None
    edges, _ = read_edges(options.params(EdgeInput, paths=graph))
    summary = tuning.predict(edges, where, given)
    if json:
        return console.print_json(summary)
    best, *others = summary["ranking"]
    console.say(f"{best}, for {summary['edges']:,} edges on {summary['weights_gpu']}")
    console.say(f"Runners-up: {', '.join(others[:3]) or 'none'}")
    console.say(f"The rule would choose {summary['rule']}.")


@app.command(sort_key=4)
@with_options(MeasureParams, TrainParams, EdgeInput, TextInput)
def run(
    *graphs: Graphs,
    timings: TimingsFlag = Path(TIMINGS),
    store: StoreFlag = None,
    text: Corpora = None,
    options: Options,
    json: Json = False,
) -> None:
    """Measure, train and commit as a Prefect flow. Better weights are promoted in the store."""
    measuring = _to_measure(graphs, text, options)
    params = Tuning(
        timings=str(timings), measure=measuring, train=options.params(TrainParams), store=store
    )

    from warploom.pipeline.file import refuse_secrets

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
