"""Compiles every CUDA program with NVRTC, without a GPU: python -m warploom.gpu_kernels.check"""

import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from warploom.gpu_kernels.compile import ROOT, Program
from warploom.host import cores

ARCHITECTURES = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")


def all_programs() -> list[Program]:
    """What each package's configs.py can ask for."""
    packages = sorted(path.parent.name for path in ROOT.glob("*/configs.py"))
    modules = (import_module(f"warploom.gpu_kernels.{package}.configs") for package in packages)
    return list(dict.fromkeys(program for module in modules for program in module.programs()))


def fault(program: Program, architecture: str) -> str | None:
    """The compiler's complaint, if it has one."""
    from cupy.cuda import nvrtc

    handle = nvrtc.createProgram(program.source(), program.path, [], [])
    try:
        nvrtc.compileProgram(handle, [*program.options, f"--gpu-architecture={architecture}"])
    except nvrtc.NVRTCError:
        return f"{program} for {architecture}:\n{nvrtc.getProgramLog(handle)}"
    finally:
        nvrtc.destroyProgram(handle)
    return None


def main() -> int:
    programs = all_programs()
    files = {path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*.cu")}
    faults = [f"{path} is in no configs.py" for path in files - {p.path for p in programs}]
    jobs = [(program, architecture) for program in programs for architecture in ARCHITECTURES]
    with ProcessPoolExecutor(cores()) as pool:
        faults += filter(None, pool.map(fault, *zip(*jobs, strict=True)))
    print(*faults, f"{len(programs)} programs for {ARCHITECTURES}: {len(faults)} faults", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
