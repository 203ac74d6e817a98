"""The package works when it is installed, away from the checkout and with no extras."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PREDICT = """
import numpy as np
from warploom.pipeline.triangles import build_graph
from warploom.autotune.selection import weights_for
from warploom.autotune.sketching import sketch_graph
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.compute import ComputeParams
from warploom.values.graph import Edges

graph = build_graph(Edges(*np.triu_indices(30, 1)), ComputeParams(device="cpu"))
best = weights_for("triangles", "NVIDIA H100 80GB HBM3").ranking(sketch_graph(graph))[0]
assert best in {config.name for config in CONFIGS}
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_importing_loads_nothing_heavy():
    loaded = run(sys.executable, "-c", "import sys, warploom; print(*sys.modules)").split()
    assert not {"numpy", "pydantic", "polars", "prefect", "numba", "cupy"} & set(loaded)


def test_a_checkout_without_links_refuses_to_build(tmp_path):
    shutil.copy(ROOT / "setup.py", tmp_path)
    (tmp_path / "warploom").mkdir()
    (tmp_path / "warploom" / "flows").write_text("../flows")
    done = subprocess.run([sys.executable, tmp_path / "setup.py"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "core.symlinks=true" in done.stderr


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_installed_from_a_wheel_and_from_git(tmp_path):
    pytest.importorskip("build")
    clone, venv = tmp_path / "clone", tmp_path / "venv"
    run("git", "clone", "-q", ROOT, clone)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, clone)  # the wheel, through the sdist
    (wheel,) = tmp_path.glob("*.whl")
    sources = run("git", "ls-files", "gpu_kernels", "storage", "flows", "tasks", cwd=clone).split()
    packed = set(zipfile.ZipFile(wheel).namelist())
    assert {f"warploom/{path}" for path in [*sources, "py.typed"]} <= packed

    run(sys.executable, "-m", "venv", venv)
    pip = (venv / "bin" / "pip", "install", "-q", "--no-compile", "-c", ROOT / "constraints.txt")
    for number, source in enumerate((wheel, f"git+{clone.as_uri()}")):
        run(*pip, *(["--force-reinstall", "--no-deps"] if number else []), source)
        work = tmp_path / f"work{number}"
        work.mkdir()
        demo = json.loads(run(venv / "bin" / "warploom", "demo", "--json", cwd=work))
        assert demo["version"] == 1
        assert demo["triangles"]["triangles"] > 0
        run(venv / "bin" / "python", "-c", PREDICT, cwd=work)


def test_numba_and_cupy_are_imported_before_any_of_their_parts():
    """Else a thread that starts with a part deadlocks with one that starts with the whole."""
    for file in (*ROOT.glob("gpu_kernels/*/*.py"), *ROOT.glob("warploom/*/*.py")):
        for whole, part in (("numba", r"numba\.\w"), ("cupy", r"(cupy\.\w|cupyx)")):
            first = re.search(rf"^(?:import|from) (?:{whole}\s|({part}))", file.read_text(), re.M)
            assert not (first and first[1]), file
