"""Where and how a kernel ran."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Device:
    """A CPU or one GPU, and why it was picked."""

    kind: Literal["cpu", "cuda"]
    index: int = 0
    name: str = ""
    reason: str = ""

    def summary(self) -> dict[str, str]:
        """The keys that describe it in a result's JSON."""
        return {"device": self.kind, "device_name": self.name, "device_reason": self.reason}


@dataclass(frozen=True)
class KernelConfig:
    """A kernel variant and its launch shape. It may change the speed, never the result.

    A setting that the variant does not have is 0.
    """

    kernel: str
    block_size: int = 0
    hubs: int = 0  # top vertices that are looked up in a bitmap
    core: int = 0  # top vertices whose triangles are counted as a bit matrix
    chunk: int = 0  # items that a block takes at a time
    chosen_by: str = field(default="", compare=False)  # "gcn", "rule" or "user"

    @property
    def name(self) -> str:
        """A short spelling that is unique to the config, such as `pivot-b128-h65535-c32768`."""
        settings = zip("bhck", self._settings(), strict=True)
        return "-".join([self.kernel, *(f"{key}{value}" for key, value in settings if value)])

    def summary(self) -> dict[str, Any]:
        """The `config` object of a result's JSON."""
        always = ("kernel", "block_size", "chosen_by")
        return {key: value for key, value in vars(self).items() if value or key in always}

    def _settings(self) -> tuple[int, ...]:
        return self.block_size, self.hubs, self.core, self.chunk
