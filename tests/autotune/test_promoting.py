"""New weights are judged fairly, and stored ones that cannot be read stop nothing."""

from dataclasses import replace

from tests.autotune.samples import LONG, SHORT, planted_timings, random_weights
from warploom.autotune import network
from warploom.params.tuning import TrainParams
from warploom.pipeline import tuning
from warploom.storage.store import Store
from warploom.values.execution import Device


def always(config, *families):
    weights = random_weights(planted_timings(each=1)[0].sketch, [config])
    return replace(weights, families=families)


def test_families_that_either_side_saw_are_left_out_while_any_remain():
    timings = [t for t in planted_timings(each=1) if t.family in ("roads", "web", "even")]

    def judged_on(current):
        return tuning.compare(timings, always(SHORT, "roads"), current)["held_out"]

    assert judged_on(always(LONG, "web")) == ["even"]
    assert judged_on(always(LONG, "web", "even")) == judged_on(None) == ["even", "web"]


def test_promoted_weights_of_an_older_release_are_passed_over(tmp_path, monkeypatch, caplog):
    timings = [timing for timing in planted_timings(each=1) if timing.family == "roads"]
    card = Device("cuda", name="Test X1")
    always(SHORT).save(tmp_path / "weights.safetensors")
    with Store.open(str(tmp_path / "store")) as store:
        tuning.commit(
            store, store.put_file(tmp_path / "weights.safetensors"), timings, TrainParams()
        )
        assert tuning.promoted_weights(store, "triangles", card).configs == (SHORT,)
        monkeypatch.setattr(network, "REVISION", network.REVISION + 1)
        assert tuning.promoted_weights(store, "triangles", card) is None
    assert "gcn-triangles-x1@1 is passed over" in caplog.text
