"""A Dask scheduler and worker that only holders of their keys can reach.

Run as a program, with a scheduler's address, a name and a folder, this is one local worker.
"""

import asyncio
import json
import sys

from distributed import Scheduler, Security, Worker


class _NoHttp:
    """Dask always serves status pages, logs and metrics over HTTP, to whoever connects."""

    def start_http_server(self, *_: object, **__: object) -> None:
        pass


class PrivateScheduler(_NoHttp, Scheduler):
    """A scheduler whose only port is its TLS one."""


class PrivateWorker(_NoHttp, Worker):
    """A worker whose only port is its TLS one."""


async def _work(scheduler: str, name: str, folder: str) -> None:
    keys = json.loads(sys.stdin.readline())  # a pipe is private, where a command line is not
    async with PrivateWorker(
        scheduler,
        name=name,
        host="127.0.0.1",
        protocol="tls",
        security=Security(require_encryption=True, **keys),
        nthreads=1,
        memory_limit=0,
        local_directory=folder,
        death_timeout=60,
    ) as worker:
        await worker.finished()


if __name__ == "__main__":
    asyncio.run(_work(*sys.argv[1:]))
