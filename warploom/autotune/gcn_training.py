"""Trains the GCN in torch, on measured slowdown. Nothing else imports torch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from warploom.autotune.network import Head, Weights, overview
from warploom.autotune.sketching import Sketch
from warploom.autotune.timing_files import Timing
from warploom.gpu_kernels.gcn.configs import EDGE_WALKS, LAYERS, LINKS, NODES, WALKS, WIDTH
from warploom.gpu_kernels.gcn.cpu import inputs
from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.progress import advance
from warploom.values.arrays import HostArray

_HEADS = 4  # each learns alone; their mean is steadier on a new kind of graph than any one
_HIDDEN = 64
_BATCH = 48  # graphs a step
_THINNING = 16  # a step sees one walk in this many, which makes it cheap
_LEARNING_RATE = 1e-2
_WEIGHT_DECAY = 0.2
_TEMPERATURE = 0.1


class Sketches:
    """Sketches as tensors, each with a first axis of graphs."""

    def __init__(self, sketches: Sequence[Sketch]) -> None:
        walks = np.stack([sketch.to_host().walks for sketch in sketches])
        self.columns, self.adjacency, self.exists = map(torch.from_numpy, inputs(walks))
        self.overviews = torch.from_numpy(np.stack([overview(sketch) for sketch in sketches]))


class Gcn(nn.Module):
    """The network of `Weights.scores`. Its inputs are standardised on the `sketches` given."""

    def __init__(self, sketches: Sketches, configs: int) -> None:
        super().__init__()
        self.scale, self.shift = torch.zeros(2, len(NODES), WIDTH)
        scale, shift = _standardiser(sketches.columns[..., :LINKS].flatten(0, 1), least=4.0)
        self.scale[:, :LINKS], self.shift[:, :LINKS] = scale, shift
        self.shift[:, LINKS : LINKS + len(NODES)] = torch.eye(len(NODES))
        self.overview_scale, self.overview_shift = _standardiser(sketches.overviews, least=0.5)

        self.own = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.mixed = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(LAYERS))
        self.hidden = nn.Linear(2 * WIDTH + len(self.overview_scale), _HEADS * _HIDDEN)
        self.outs = nn.ModuleList(nn.Linear(_HIDDEN, configs) for _ in range(_HEADS))

    def forward(self, sketches: Sketches, graphs: Tensor, thinning: int = 1) -> Tensor:
        """Each head's scores for some graphs, from a random one in each `thinning` walks."""
        walks = torch.arange(0, WALKS, thinning)
        chosen = graphs[:, None], walks + torch.randint(thinning, (len(graphs), len(walks)))
        adjacency = sketches.adjacency[chosen]
        state = sketches.columns[chosen] * self.scale + self.shift
        for own, mixed in zip(self.own, self.mixed, strict=True):
            state = torch.relu(own(state) + mixed(adjacency @ state))
        embeddings = (state * sketches.exists[chosen]).sum(dim=2)
        pooled = [kind.mean(dim=1) for kind in embeddings.tensor_split([EDGE_WALKS // thinning], 1)]
        beside = sketches.overviews[graphs] * self.overview_scale + self.overview_shift
        hidden = torch.relu(self.hidden(torch.cat([*pooled, beside], dim=1)))
        parts = hidden.chunk(_HEADS, dim=1)
        return torch.stack([out(part) for out, part in zip(self.outs, parts, strict=True)])

    def export(self) -> tuple[Convolutions, Head]:
        """The weights in NumPy, with the standardising and the mean of heads folded into one."""

        def stacked(layers: nn.ModuleList, name: str) -> Tensor:
            return torch.stack([layer.get_parameter(name).t() for layer in layers])

        def arrays(*tensors: Tensor) -> list[HostArray]:
            return [tensor.detach().contiguous().numpy().copy() for tensor in tensors]

        own, mixed = stacked(self.own, "weight"), stacked(self.mixed, "weight")
        pooled, beside = self.hidden.weight.T.tensor_split([2 * WIDTH])
        hidden = torch.cat([pooled, self.overview_scale[:, None] * beside])
        hidden_bias = self.hidden.bias + self.overview_shift @ beside
        out = stacked(self.outs, "weight").flatten(0, 1) / _HEADS
        return (
            Convolutions(*arrays(self.scale, self.shift, own, mixed, stacked(self.own, "bias"))),
            Head(*arrays(hidden, hidden_bias, out, stacked(self.outs, "bias").mean(dim=0))),
        )


def _standardiser(values: Tensor, least: float) -> tuple[Tensor, Tensor]:
    """A scale and a shift. What hardly varies in training is not blown up when it does later."""
    scale = 1 / values.std(dim=0, correction=0).clamp(min=least)
    return scale, -values.mean(dim=0) * scale


def loss(scores: Tensor, log_slowdowns: Tensor) -> Tensor:
    """The slowdown expected of a choice drawn from the scores, plus the scores' own error.

    The first term is what users pay, and a near-tie costs it little. The second learns from every
    config, mostly from the near-best, and makes scores differ as log times do.
    NaN is "not measured".
    """
    missing = log_slowdowns.isnan()
    log_slowdowns = log_slowdowns.nan_to_num()
    odds = (-scores / _TEMPERATURE).masked_fill(missing, -torch.inf).softmax(dim=1)
    regret = (odds * log_slowdowns).sum(dim=1)

    weights = (1 / (1 + log_slowdowns)).masked_fill(missing, 0)
    weights /= weights.sum(dim=1, keepdim=True)
    errors = scores - log_slowdowns
    common = (weights * errors).sum(dim=1, keepdim=True).expand_as(errors)
    misfit = nn.functional.smooth_l1_loss(errors, common, beta=0.05, reduction="none")
    return (regret + (weights * misfit).sum(dim=1)).mean()


def fit(timings: Sequence[Timing], *, steps: int, seed: int) -> Weights:
    """Weights for the task and GPU of these timings. The same seed gives the same weights."""
    configs = tuple(dict.fromkeys(name for timing in timings for name in timing.seconds))
    slowdowns = [[t.slowdown(c) if c in t.seconds else np.nan for c in configs] for t in timings]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the products are too small to share out
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            sketches = Sketches([timing.sketch for timing in timings])
            model = _descend(sketches, torch.tensor(slowdowns).log(), steps)
    finally:
        torch.set_num_threads(threads)
    families = tuple(sorted({timing.family for timing in timings}))
    return Weights(timings[0].task, timings[0].gpu, configs, families, *model.export())


def _descend(sketches: Sketches, log_slowdowns: Tensor, steps: int) -> Gcn:
    model = Gcn(sketches, log_slowdowns.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 50, 1 - step / steps)
        graphs = torch.randperm(len(log_slowdowns))[:_BATCH]
        optimiser.zero_grad()
        scores = model(sketches, graphs, _THINNING).flatten(0, 1)
        torch.autograd.backward(loss(scores, log_slowdowns[graphs].repeat(_HEADS, 1)))
        optimiser.step()
        advance("Training the GCN", step + 1, steps)
    return model
