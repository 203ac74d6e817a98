"""Lets one Dask worker fetch from another, over the connections that Dask keeps between them."""

import asyncio
import pickle
from collections.abc import Callable, Mapping
from typing import Any

from distributed import Worker as DaskProcess
from distributed.comm.core import CommClosedError
from distributed.protocol.serialize import to_serialize

from warploom.cluster.workers import WorkerLostError
from warploom.errors import WarploomError

Wanted = Mapping[str, Callable[[], Any]]  # for each address, a quick look-up to run there


def serve(process: DaskProcess) -> None:
    """Answer other workers' `fetch` from now on."""
    process.handlers["warploom_fetch"] = _answer


async def fetch(process: DaskProcess, wanted: Wanted) -> list[Any]:
    """What each look-up gives on its worker, in order."""
    return await asyncio.gather(*(_ask(process, *each) for each in wanted.items()))


async def _ask(process: DaskProcess, address: str, look_up: Callable[[], Any]) -> Any:
    if address == process.address:
        return look_up()
    try:
        answer = await process.rpc(address).warploom_fetch(look_up=pickle.dumps(look_up))
    except CommClosedError:
        raise WorkerLostError(f"The Dask worker at {address} was lost.") from None
    except OSError:  # connecting timed out; a dead or frozen worker is noticed sooner than that
        raise WarploomError(
            f"The Dask worker at {process.address} could not reach the one at {address}.",
            hint="If both are running, open their ports to each other.",
        ) from None
    return answer["found"]


def _answer(look_up: bytes) -> dict[str, Any]:
    """Within one process, Dask unwraps what is marked for sending only inside a container."""
    return {"found": to_serialize(pickle.loads(look_up)())}
