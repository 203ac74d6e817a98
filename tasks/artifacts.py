"""A version as keyed Prefect artifacts. Each key's history follows the pipeline's versions."""

import re
from base64 import b64encode
from hashlib import sha256

from prefect.artifacts import (
    create_image_artifact,
    create_markdown_artifact,
    create_table_artifact,
)
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from prefect.client.schemas.sorting import ArtifactSort

from warploom import formatting
from warploom.pipeline import charts
from warploom.pipeline.results import RESULTS
from warploom.pipeline.versions import Stored
from warploom.report import markdown
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store

_LOOK_BACK = 20  # several stores may hold a pipeline of one name


def artifact_key(name: str, what: str) -> str:
    """Keys allow only a-z, 0-9 and "-", so any other name gets a digest to keep it apart."""
    slug = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    mark = "" if slug == name else sha256(name.encode()).hexdigest()[:6]
    return "-".join(filter(None, [slug, mark, what]))


def create_artifacts(store: Store, manifest: Manifest) -> None:
    """Publish the summary, metrics, topics and charts."""
    summary = manifest.summary()

    def about(what: str) -> dict[str, str]:
        return {"key": artifact_key(manifest.name, what), "description": _title(manifest)}

    for what, svg in charts.draw(Stored(store, manifest)).items():
        image = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
        create_image_artifact(image, **about(what))
    if summary["topics"]:
        create_markdown_artifact(markdown.topics_table(summary), **about("topics"))
    metrics = [{"metric": metric, "value": value} for metric, value in manifest.metrics.items()]
    create_table_artifact(metrics, **about("metrics"))
    create_markdown_artifact(markdown.page(summary, RESULTS), **about("summary"))


def has_artifacts(manifest: Manifest) -> bool:
    """Whether the server has this version's summary, the last artifact to be made."""
    summaries = ArtifactFilter(key=ArtifactFilterKey(any_=[artifact_key(manifest.name, "summary")]))
    with get_client(sync_client=True) as client:
        latest = client.read_artifacts(
            artifact_filter=summaries, sort=ArtifactSort.CREATED_DESC, limit=_LOOK_BACK
        )
    return any(artifact.description == _title(manifest) for artifact in latest)


def _title(manifest: Manifest) -> str:
    return markdown.escaped(f"{manifest.ref}, made {formatting.moment(manifest.created)}")
