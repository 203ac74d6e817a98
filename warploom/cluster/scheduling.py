"""Hands independent blocks of work to whichever worker is free, and again if that worker dies."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from warploom.cluster.workers import Team, Worker, WorkerLostError, interruptible
from warploom.parallel import WAKE_SECONDS

Block = TypeVar("Block")
Returned = TypeVar("Returned")

IN_HAND = 2  # blocks per worker: one is made ready while the other runs
_MOST_LOSSES = 3  # if more workers die on one block, it is probably what kills them

log = logging.getLogger(__name__)


def hand_out(
    blocks: Sequence[Block], team: Team, do: Callable[[Block, Worker], Returned]
) -> Iterator[tuple[Block, Returned]]:
    """Yield each block once with `do(block, worker)`, as they finish. Put the heaviest first.

    `do` runs in a thread of this process: it makes the block ready, then calls `worker.run`.
    """
    workers = list(team.workers())
    if len(blocks) == 1 and not workers[0].remote:
        yield blocks[0], do(blocks[0], workers[0])
        return
    waiting = deque(range(len(blocks)))
    free = deque(workers * IN_HAND)
    running: dict[Future[Returned], tuple[int, Worker]] = {}
    losses: Counter[int] = Counter()
    with (
        ThreadPoolExecutor(len(free), thread_name_prefix="warploom-block") as pool,
        interruptible(workers),
    ):
        while waiting or running:
            while waiting and free:
                index, worker = waiting.popleft(), free.popleft()
                running[pool.submit(do, blocks[index], worker)] = index, worker
            for future in wait(running, WAKE_SECONDS, FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                try:
                    result = future.result()
                except WorkerLostError as error:
                    losses[index] += 1
                    if losses[index] > _MOST_LOSSES:
                        raise
                    if worker in workers:  # and not already gone with its other block
                        log.warning("%s Its work goes to the others.", error.message)
                    waiting.appendleft(index)
                    workers = list(team.workers())  # it may have been replaced, too
                    busy = Counter(worker for _, worker in running.values())
                    free = deque(w for n in range(IN_HAND) for w in workers if busy[w] <= n)
                else:
                    if worker in workers:
                        free.append(worker)
                    yield blocks[index], result
