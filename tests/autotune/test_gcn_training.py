"""Training learns, repeats itself, and exports the network that it trained."""

from dataclasses import replace

import numpy as np
import pytest

from tests.autotune.samples import LONG, SHORT, planted_timings
from warploom.autotune import evaluation
from warploom.autotune.network import Weights
from warploom.gpu_kernels.devices import using

torch = pytest.importorskip("torch", reason="needs the [train] extra")
training = pytest.importorskip("warploom.autotune.gcn_training")


@pytest.fixture(scope="module")
def timings():
    return planted_timings()


def test_the_torch_and_torch_free_passes_agree(timings, device):
    sketches = training.Sketches([timing.sketch for timing in timings])
    model = training.Gcn(sketches, configs=5)
    weights = Weights("triangles", "any", tuple("abcde"), (), *model.export())
    graphs = torch.arange(0, len(timings), 11)
    in_torch = model(sketches, graphs).mean(dim=0).detach().numpy()
    for graph, expected in zip(graphs, in_torch, strict=True):
        sketch = timings[graph].sketch
        with using(device) as xp:
            found = weights.scores(replace(sketch, walks=xp.asarray(sketch.walks)))
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_planted_rule_is_learnt_and_holds_on_other_families(timings):
    seen, unseen = evaluation.split(timings, {"blocks", "even", "citations"})
    choices = evaluation.by_gcn(unseen, training.fit(seen, steps=150, seed=0))
    slowdown = evaluation.judge(unseen, {"gcn": choices} | evaluation.baselines(unseen))["slowdown"]
    assert set(choices) == {SHORT, LONG}
    assert slowdown["gcn"] < 1.03
    assert slowdown["best_fixed"] > 1.15


def test_a_seed_decides_the_weights(timings):
    first, again, other = (training.fit(timings[:9], steps=3, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.layers.mixed, again.layers.mixed)
    assert not np.array_equal(first.layers.mixed, other.layers.mixed)


def test_a_near_tie_costs_little_and_an_unmeasured_config_nothing():
    def cost(slowdowns):
        return float(
            training.loss(torch.tensor([[0.03, 0.0, -9.0]]), torch.tensor(slowdowns).log())
        )

    assert cost([[1, 1.01, torch.nan]]) < 0.03 < 0.9 < cost([[1, 3.0, torch.nan]])
