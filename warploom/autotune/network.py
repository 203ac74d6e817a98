"""The trained GCN: its pass without torch, and its weights on disk."""

import json
import re
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from warploom.autotune.sketching import REVISION, SIZES, Sketch
from warploom.errors import InputError
from warploom.gpu_kernels.gcn import convolve
from warploom.gpu_kernels.gcn.configs import EDGE_WALKS, LAYERS, LINKS, NODES, WALKS, WIDTH
from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.gpu_kernels.gcn.walks import MAGNITUDES
from warploom.params.tuning import Task
from warploom.values.arrays import HostArray, to_host

_KINDS = np.stack([np.arange(WALKS) < EDGE_WALKS, np.arange(WALKS) >= EDGE_WALKS])
_MEAN_BY_KIND = (_KINDS / _KINDS.sum(axis=1, keepdims=True)).astype(np.float32)


def gpu_model(name: str) -> str:
    """What weights are filed under: "h100" for "NVIDIA H100 80GB HBM3" and "NVIDIA H100 PCIe"."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    return next((word for word in words if re.search(r"\d", word)), "-".join(words))


def overview(sketch: Sketch) -> HostArray:
    """What the head sees beside the embeddings: the sizes, and the layers' own input, pooled.

    Cost is a sum of lengths and not of their logarithms, so magnitudes are what is averaged.
    """
    levels = to_host(sketch.walks)[..., :LINKS].reshape(WALKS, -1)
    means = _MEAN_BY_KIND @ MAGNITUDES.take(levels)
    longest = MAGNITUDES[levels[:, ::LINKS].max(axis=0)]
    sizes = np.array(list(sketch.sizes.values()), np.float32) + 1
    return np.asarray(np.log2(np.concatenate([means.ravel(), longest, sizes])))


@dataclass(frozen=True, eq=False)
class Head:
    """Two dense layers, from the pooled embeddings and the overview to a score per config."""

    hidden: HostArray
    hidden_bias: HostArray
    out: HostArray
    out_bias: HostArray


@dataclass(frozen=True, eq=False)
class Weights:
    """A network for one task on one model of GPU."""

    task: Task
    gpu: str
    configs: tuple[str, ...]  # names, in the order of the scores
    families: tuple[str, ...]  # that it was trained on
    layers: Convolutions
    head: Head

    def scores(self, sketch: Sketch) -> HostArray:
        """Per config; the lower, the faster. The layers run where the sketch's walks are."""
        embeddings = convolve(sketch.walks, self.layers)
        beside = overview(sketch)
        pooled = np.concatenate([(_MEAN_BY_KIND @ to_host(embeddings)).ravel(), beside])
        hidden = np.maximum(pooled @ self.head.hidden + self.head.hidden_bias, 0)
        return np.asarray(hidden @ self.head.out + self.head.out_bias)

    def ranking(self, sketch: Sketch) -> list[str]:
        """The configs' names, fastest first."""
        return [self.configs[i] for i in self.scores(sketch).argsort(kind="stable").tolist()]

    def save(self, path: Path) -> None:
        from safetensors.numpy import save

        arrays = {
            field.name: np.ascontiguousarray(getattr(part, field.name), np.float32)
            for part in (self.layers, self.head)
            for field in fields(part)
        }
        about = {name: getattr(self, name) for name in ("task", "gpu", "configs", "families")}
        about["version"] = REVISION
        path.write_bytes(save(arrays, {"warploom": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> "Weights":
        from safetensors import SafetensorError, safe_open

        try:
            if not path.is_file():
                raise ValueError("there is no such file")
            with safe_open(path, "numpy") as file:
                if "warploom" not in (file.metadata() or {}):
                    raise ValueError("another program wrote them")
                about = json.loads(file.metadata()["warploom"])
                if about["version"] != REVISION:
                    raise ValueError("another version of warploom wrote them")
                layers = Convolutions(*(file.get_tensor(f.name) for f in fields(Convolutions)))
                head = Head(*(file.get_tensor(f.name) for f in fields(Head)))
            configs, families = tuple(about["configs"]), tuple(about["families"])
            _check_shapes(layers, head, about["task"], len(configs))
            return cls(about["task"], about["gpu"], configs, families, layers, head)
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            damaged = isinstance(error, SafetensorError | KeyError | TypeError)
            reason = "the file is damaged, or of another kind" if damaged else error
            raise InputError(
                f"Cannot read the GCN's weights from {path}: {reason}.",
                hint="Give a file that `warploom tune train` wrote.",
            ) from None


def _check_shapes(layers: Convolutions, head: Head, task: Task, configs: int) -> None:
    """The CUDA kernel trusts these."""
    inputs = 2 * WIDTH + (2 * LINKS + 1) * len(NODES) + len(SIZES[task])
    units = head.hidden_bias.size
    if not (
        layers.scale.shape == layers.shift.shape == (len(NODES), WIDTH)
        and layers.own.shape == layers.mixed.shape == (LAYERS, WIDTH, WIDTH)
        and layers.bias.shape == (LAYERS, WIDTH)
        and head.hidden.shape == (inputs, units)
        and head.out.shape == (units, configs)
        and head.out_bias.shape == (configs,)
    ):
        raise ValueError("their shapes are not this network's")
