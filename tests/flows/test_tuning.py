"""The tuning flow commits every training, and promotes only weights that win."""

import pytest

from tests.autotune.samples import SHORT, generated, planted_timings
from warploom.autotune.selection import choose_triangle_config
from warploom.autotune.timing_files import append_timing
from warploom.pipeline.tuning import promoted_weights
from warploom.storage.store import Store
from warploom.values.execution import Device

pytestmark = pytest.mark.slow

pytest.importorskip("torch", reason="needs the [train] extra")


def test_better_weights_are_promoted_and_worse_ones_only_committed(api, folder, cli):
    for timing in planted_timings(each=3):
        append_timing(folder / "timings.jsonl", timing)
    run = "tune", "run", "--held-out", "roads", "--held-out", "blocks", "--json", "--steps"

    good = cli(*run, 120)
    assert (good.status, good.json["name"], good.json["version"]) == (0, "gcn-triangles-x1", 1)
    bad = cli(*run, 1)
    assert (bad.status, bad.json["version"], bad.json["passed"]) == (3, 2, False)
    assert bad.json["tuning"]["slowdown"]["current"] == good.json["tuning"]["slowdown"]["gcn"]

    store, card = Store.open(), Device("cuda", name="Test X1")
    assert store.current("gcn-triangles-x1").version == 1
    weights = promoted_weights(store, "triangles", card)
    assert choose_triangle_config(generated("roads"), card, "gcn", weights=weights).name == SHORT
    assert promoted_weights(store, "triangles", Device("cuda", name="Test Y2")) is None
    assert len(api("artifacts/filter", artifacts={"key": {"any_": ["gcn-triangles-x1"]}})) == 2

    assert cli("show", "gcn-triangles-x1").status == 0
    assert cli("export", "gcn-triangles-x1", "--out", "out").status == 0
    assert len(list((folder / "out").glob("*.safetensors"))) == 1
