"""The peers' figures for triangles, and the table and chart that show ours."""

import io
from statistics import geometric_mean
from typing import Any

Measured = dict[str, dict[str, Any]]

_GRAPHS = ("kron20", "kron22", "kron24", "kron26", "mesh", "communities", "uniform")


def _by_graph(*times: float | None) -> dict[str, float]:
    return {name: ms for name, ms in zip(_GRAPHS, times, strict=True) if ms is not None}


# Counting with the graph resident, in ms on an H100. The README here says how they were taken.
PEERS = {
    "TriCore": _by_graph(19.0, 109, 655, None, 13.0, 55.3, 37.0),
    "TRUST": _by_graph(15.8, 94.0, 606, None, 3.37, 26.8, 12.4),
    "G2Miner": _by_graph(14.9, 86.0, 529, None, 8.15, 42.3, 27.5),
    "GroupTC": _by_graph(9.64, 57.2, 352, 2114, 1.54, 19.5, 9.58),
    "Polak": _by_graph(8.69, 71.9, 561, None, 0.375, 19.5, 11.6),
    "WeTriC": _by_graph(4.83, 32.5, 220, 1406, 1.64, 35.7, 14.2),
}
BEST_PEER = {name: min(p[name] for p in PEERS.values() if name in p) for name in _GRAPHS}
BEST_PEER_CALL = _by_graph(6.8, 39.8, 257, 1630, 6, 31.8, 24.5)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(measured: Measured, gpu: str, runs: int) -> str:
    """The figures as a Markdown page."""

    def ours(key: str) -> dict[str, float]:
        return {name: figures[key] for name, figures in measured.items() if key in figures}

    def rows(*lines: tuple[str, dict[str, float]]) -> list[str]:
        return [
            f"| {label} | {' | '.join(_number(values.get(name)) for name in measured)} |"
            for label, values in lines
            if values
        ]

    def head(title: str) -> list[str]:
        return ["", f"| {title} | {' | '.join(measured)} |", "| --- |" + " ---: |" * len(measured)]

    lines = [
        "# Triangle counting: measured speed",
        "",
        f"Written by `python -m benchmarks.triangles --out benchmarks/results` on one {gpu}.",
        f"Times are ms, the median of {runs} warm runs (3 for per-vertex counts and the command).",
        "The graphs are synthetic; [the README](../README.md#triangles) has the method.",
        *head("Whole call, from raw CuPy arrays"),
        *rows(
            ("**warploom**", ours("call")),
            ("slowest less fastest run", ours("spread")),
            *((f"of which {step}", ours(step)) for step in ("build", "configure", "index")),
            ("Best peer", BEST_PEER_CALL),
            ("With per-vertex counts", ours("per_vertex")),
            ("From NumPy arrays", ours("from_numpy")),
            ("`warploom triangles` on Parquet", ours("command")),
            ("Peak bytes per input row", ours("bytes_per_row")),
        ),
        *head("Counting alone"),
        *rows(
            ("**warploom**, as chosen", ours("count")),
            ("warploom, fastest to count", ours("best_count")),
            *PEERS.items(),
        ),
        "",
        "A config is chosen for the whole call, so a quicker index may win over a quicker count.",
        "",
        "| Graph | As chosen | By | Fastest to count, at 128 threads a block |",
        "| --- " * 4 + "|",
        *(
            f"| {name} | `{found['config']}` | {found['chosen_by']} | `{found['best_config']}` |"
            for name, found in measured.items()
        ),
    ]
    if compared := measured.keys() & BEST_PEER:
        chosen, fastest = (
            geometric_mean(BEST_PEER[name] / measured[name][key] for name in compared)
            for key in ("count", "best_count")
        )
        lines += [
            "",
            f"Counting is {chosen:.1f}× as fast as each graph's best peer as chosen, "
            f"and {fastest:.1f}× at its fastest (geometric means).",
        ]
    return "\n".join(lines) + "\n"


def chart(measured: Measured, gpu: str) -> str:
    """How many times as fast as the best peer, per graph, as SVG."""
    import matplotlib
    from matplotlib.figure import Figure

    names = [name for name in measured if name in BEST_PEER]
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    axes = figure.subplots()
    series = (("Whole call", "call", BEST_PEER_CALL), ("Counting alone", "count", BEST_PEER))
    for shift, (label, key, peer) in zip((-0.2, 0.2), series, strict=True):
        gains = [peer[name] / measured[name][key] for name in names]
        bars = axes.bar([i + shift for i in range(len(names))], gains, 0.4, label=label)
        axes.bar_label(bars, fmt="%.1f×", fontsize=8)
    axes.axhline(1, color="grey", linewidth=0.8)
    axes.set_xticks(range(len(names)), names)
    axes.set_title(f"Speed over the best of six published codes, {gpu}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "warploom"}):
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()
