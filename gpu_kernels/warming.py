"""Starts a GPU, and compiles or loads the usual kernels, before the work asks for them."""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module

from warploom.gpu_kernels import driver
from warploom.gpu_kernels.compile import Program
from warploom.parallel import each
from warploom.params.compute import ComputeParams

log = logging.getLogger(__name__)

TEXT, EDGES = ("text", "lda"), ("strings", "csr", "triangles")
# The variants for the largest inputs, and for older GPUs, wait until they are asked for.
_RARE = {("WIDE", 1), ("ID", "i64"), ("ENTRY_BITS", 32), ("TENSOR", 0)}


@contextmanager
def warming(compute: ComputeParams, packages: Collection[str]) -> Iterator[None]:
    """Get these packages of kernels ready on other threads, for as long as the block lasts.

    With none, only the driver is started, and no context is made.
    It only saves time. Whatever goes wrong here, the work meets and explains itself.
    """
    if compute.device == "cpu" or compute.scheduler or not driver.is_installed():
        yield
        return
    gpu = 0 if isinstance(compute.device, str) else compute.device[0]
    listed, ended, programs = threading.Event(), threading.Event(), list[Program]()

    def load(program: Program) -> None:
        from warploom.gpu_kernels.devices import on_device

        if not ended.is_set():
            with on_device(gpu):
                program.load()

    def work() -> None:
        try:
            (driver.start if packages else driver.has_context)(gpu)
            listed.wait()
            each(load, programs)
        except Exception:
            log.debug("The GPU was not made ready.", exc_info=True)

    (thread := threading.Thread(target=work, name="warploom-warming")).start()
    try:
        programs += usual_programs(packages)
        listed.set()
        yield
    finally:
        ended.set()
        listed.set()
        thread.join()


def usual_programs(packages: Collection[str]) -> list[Program]:
    """Call it first on the thread that imports the rest.

    Python can deadlock where one thread first imports a package, and another a module in it.
    """
    configs = (import_module(f"warploom.gpu_kernels.{package}.configs") for package in packages)
    programs = (program for module in configs for program in module.programs())
    return list(dict.fromkeys(one for one in programs if _RARE.isdisjoint(one.defines)))
