"""Where work runs. These options change its speed and memory, never its result's meaning."""

from typing import Literal

from pydantic import (
    ByteSize,
    Field,
    NonNegativeInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from warploom.params.base import Params


class ComputeParams(Params):
    """Devices, memory and workers."""

    heading = "Where to run"

    device: Literal["auto", "cpu", "cuda"] | tuple[NonNegativeInt, ...] = Field(
        "auto",
        title="Device",
        description="auto (GPUs if there are any), cpu, cuda, or a list of GPU numbers.",
    )
    memory_limit: ByteSize | None = Field(
        None,
        gt=0,
        title="Memory limit",
        description="Most working memory per device or worker, beyond the input, such as 4GiB.",
    )
    workers: int | None = Field(
        None, ge=1, le=1024, title="Workers", description="Local Dask workers to start."
    )
    scheduler: str | None = Field(
        None, title="Dask scheduler", description="Address of a Dask scheduler to run on."
    )

    @field_validator("device", mode="wrap")
    @classmethod
    def _in_plain_words(cls, given: object, check: ValidatorFunctionWrapHandler) -> object:
        if isinstance(given, str) and given[:1].isdigit():
            given = given.split(",")
        try:
            return check(given)
        except ValidationError:
            raise ValueError(
                "use auto, cpu, cuda, or GPU numbers: --device 0,2 or device=[0, 2]"
            ) from None
