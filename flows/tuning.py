"""The tuning flow: time the configs, train the GCN, and promote its weights if they are better."""

from typing import Any

from warploom.flows.sturdy import sturdy_flow
from warploom.params.tuning import Tuning
from warploom.storage.store import Store
from warploom.tasks.tuning import measure_configs, publish_weights, train_weights


@sturdy_flow(name="warploom-tuning")
def retrain(params: Tuning) -> dict[str, Any]:
    """Commit new weights as a version. They become current if they win on held-out families."""
    with Store.open(params.store) as store:
        if params.measure.anything:
            measure_configs(params)
        weights = train_weights(params, store)
        return publish_weights(weights, params, store)
