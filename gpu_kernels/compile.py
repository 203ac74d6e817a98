"""Compiles and launches the .cu files, with tuned values passed as -D options."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent
_INCLUDE = re.compile(r'^#include "(.+)".*$', re.MULTILINE)
_STANDARD = "--std=c++17"


@dataclass(frozen=True)
class Program:
    """One .cu file with one set of -D options. Each package's configs.py lists all of its own."""

    path: str  # relative to this folder, as are the headers that it includes
    defines: tuple[tuple[str, int | str], ...] = ()

    @classmethod
    def of(cls, path: str, **defines: int | str) -> "Program":
        return cls(path, tuple(sorted(defines.items())))

    @property
    def options(self) -> tuple[str, ...]:
        return (_STANDARD, *(f"-D{name}={value}" for name, value in self.defines))

    def number(self, name: str) -> int:
        """The value of one of its -D options."""
        return int(dict(self.defines)[name])

    def source(self) -> str:
        """The file with our headers pasted in: CuPy's cache misses an edit to an included file."""
        pasted: set[str] = set()

        def read(path: str) -> str:
            if path in pasted:
                return ""
            pasted.add(path)
            text = (ROOT / path).read_text(encoding="utf-8")
            return _INCLUDE.sub(lambda include: read(include[1]), text)

        return read(self.path)

    def launch(self, name: str, grid: int, block: int, *arguments: Any, shared: int = 0) -> None:
        """Queue a kernel on the current stream, with `shared` bytes of dynamic shared memory.

        A Python int fills any integer parameter, and None a null pointer; a float needs its
        NumPy type. An empty grid launches nothing.
        """
        if grid:
            kernel = self.kernel(name)
            if shared > 32 * 1024 and shared > kernel.max_dynamic_shared_size_bytes:
                kernel.max_dynamic_shared_size_bytes = shared
            kernel((grid,), (block,), arguments, shared_mem=shared)

    def kernel(self, name: str) -> Any:
        """The `cupy.RawKernel` on the current device, compiled on first use."""
        import cupy

        return _kernel(self, name, cupy.cuda.runtime.getDevice())

    def load(self) -> None:
        """Compile it for the current device, or load it from CuPy's cache, ahead of its use."""
        import cupy

        _module(self, cupy.cuda.runtime.getDevice())


@cache
def _kernel(program: Program, name: str, device: int) -> Any:
    return _module(program, device).get_function(name)


_compiling: dict[tuple[Program, int], threading.Lock] = {}


def _module(program: Program, device: int) -> Any:
    """A thread that needs what another is compiling waits for it."""
    with _compiling.setdefault((program, device), threading.Lock()):
        return _compiled(program, device)


@cache
def _compiled(program: Program, device: int) -> Any:
    import cupy

    # In the source, since CuPy runs NVRTC for each new set of options, even if the code is cached.
    defines = "".join(f"#define {name} {value}\n" for name, value in program.defines)
    module = cupy.RawModule(code=defines + program.source(), options=(_STANDARD,))
    module.compile()
    return module
