"""The steps of the tuning flow."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from prefect.artifacts import create_table_artifact

from warploom.autotune.timing_files import read_timings
from warploom.params.tuning import Tuning
from warploom.pipeline import measuring, tuning
from warploom.storage.store import Store
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def measure_configs(params: Tuning) -> dict[str, Any]:
    """Add what the file of timings lacks."""
    tuning.require_torch()  # better said now than after an hour of measuring
    return measuring.measure(params.measure, Path(params.timings)).summary()


@step
def train_weights(params: Tuning, store: Store) -> Ref:
    """Train on all families but the held-out ones, and store the weights."""
    weights = tuning.train(read_timings([Path(params.timings)]), params.train)
    with store.scratch() as folder:
        weights.save(folder / "weights.safetensors")
        return store.put_file(folder / "weights.safetensors")


@step
def publish_weights(weights: Ref, params: Tuning, store: Store) -> dict[str, Any]:
    """Judge the weights against those in use, commit them, and show the comparison in the UI."""
    version = tuning.commit(store, weights, read_timings([Path(params.timings)]), params.train)
    slowdowns = version.results["tuning"]["slowdown"]
    rows = [{"chosen by": way, "slowdown": round(value, 4)} for way, value in slowdowns.items()]
    with suppress(httpx.HTTPError):  # the version is committed, so this cannot fail the run
        create_table_artifact(
            rows, key=version.name, description=f"Version {version.version}, on held-out families"
        )
    return version.summary()
