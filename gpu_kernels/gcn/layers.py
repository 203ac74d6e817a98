"""The weights that both twins convolve a sketch with."""

from dataclasses import dataclass

from warploom.values.arrays import HostArray


@dataclass(frozen=True, eq=False)
class Convolutions:
    """The weights of the graph layers, in float32: h ← relu(h·own + Â·h·mixed + bias)."""

    scale: HostArray  # nodes × width: the input is a node's columns × scale + shift
    shift: HostArray  # nodes × width; beyond the columns, it says which of the four a node is
    own: HostArray  # layers × width × width
    mixed: HostArray  # layers × width × width
    bias: HostArray  # layers × width
