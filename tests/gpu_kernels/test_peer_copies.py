"""A link between GPUs is tested before it is used. With one GPU, its link to itself stands in."""

import numpy as np
import pytest

from tests.graphs.samples import skewed
from tests.topics.corpora import fit, noise
from warploom import count_triangles


@pytest.fixture
def links(gpu):
    from warploom.gpu_kernels import peer_copies

    peer_copies.tested_link.cache_clear()
    yield peer_copies
    peer_copies.tested_link.cache_clear()


def test_a_sound_link_passes(links):
    assert links.tested_link(0, 0) == links.Link(copies=True, kernel_reads=True)


def test_copies_that_arrive_damaged_go_through_the_host(gpu, links, monkeypatch, caplog):
    monkeypatch.setattr(links, "_copy_directly", lambda source, out: out.fill(0))
    monkeypatch.setattr(links, "_HOST_CHUNK_BYTES", 1000)
    rows = skewed(1, 200, 3000)
    expected = count_triangles(rows, device="cpu").triangles
    assert count_triangles(rows, device=[0, 0]).triangles == expected
    corpus, options = noise([40] * 60, 301), {"topics": 20, "iterations": 3}
    together, alone = fit(corpus, gpu, gpu, **options), fit(corpus, gpu, **options)
    np.testing.assert_array_equal(together.assignments, alone.assignments)
    assert caplog.text.count("arrived damaged") == 1


def test_kernels_do_not_read_over_a_link_that_garbles_reads(links, monkeypatch):
    monkeypatch.setattr(links, "_read_in_kernel", lambda array: array ^ 1)
    assert not links.can_read(0)
    assert links.tested_link(0, 0).copies
