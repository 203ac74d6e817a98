"""A config that names no kernel is refused, rather than run as some other."""

import pytest

from warploom.errors import InputError
from warploom.gpu_kernels.triangles import open_counter
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph


@pytest.mark.parametrize(("kind", "name"), [("cpu", "pivto"), ("cuda", "pivto"), ("cuda", "marks")])
def test_an_unknown_kernel_is_refused(kind, name):
    with pytest.raises(InputError, match=f"no triangle kernel named '{name}'.*pivot, tricore"):
        open_counter(Graph.empty(), Device(kind), KernelConfig(name, 128))
