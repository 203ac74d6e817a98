"""Generated inputs have the size asked for, repeat themselves, and keep their families apart."""

import numpy as np
import pytest

from warploom.autotune import generators, training_inputs
from warploom.autotune.sketching import sketch_corpus
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.gcn.configs import EDGE_WALKS, LINKS, U, V
from warploom.gpu_kernels.gcn.walks import level
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.graph import Edges

RING = training_inputs.TrainingGraph(
    "ring", "rings", lambda xp: Edges(np.arange(50) * 10**12, np.roll(np.arange(50), 1) * 10**12)
)


def test_graphs_have_about_the_rows_asked_for(device):
    made = training_inputs.generated_graphs(22, 20_000, 20_000)
    made += training_inputs.scaled_graphs([RING], 4, 20_000, 20_000)
    assert {subject.family for subject in made} == {*generators.FAMILIES, "rings"}
    with using(device) as xp:
        for subject in made:
            edges, again = subject.make(xp), subject.make(xp)
            assert 12_000 < len(edges) < 30_000, subject.name
            assert min(int(edges.src.min()), int(edges.dst.min())) >= 0
            np.testing.assert_array_equal(to_host(edges.dst), to_host(again.dst))


def test_asking_for_more_keeps_the_earlier_names_and_covers_the_range():
    few, many = (training_inputs.generated_graphs(count, 1000, 1_000_000) for count in (10, 60))
    assert [s.name for s in few] == [s.name for s in many[:10]]
    sizes = [training_inputs.size_of(number, 1000, 1_000_000) for number in range(60)]
    assert min(sizes) == 1000
    assert 700_000 < max(sizes) <= 1_000_000


def test_corpora_are_valid_and_each_genre_meets_both_samplers(device):
    made = training_inputs.generated_corpora(14, 20_000, 20_000)
    assert len({(subject.family, subject.params.sampler) for subject in made}) == 14
    with using(device) as xp:
        for subject in made:
            corpus = subject.make(xp)
            checked = Corpus.from_tokens(corpus.offsets, corpus.words, corpus.vocabulary_size)
            assert checked.tokens == pytest.approx(20_000, rel=0.2)


def test_a_corpus_sketch_has_document_lengths_and_word_counts(device):
    # Every other document is empty. The rest have 5 tokens, and each of 100 words occurs 10 times.
    offsets, words = np.repeat(np.arange(201) * 5, 2), np.arange(1000) % 100
    with using(device) as xp:
        corpus = Corpus.from_tokens(xp.asarray(offsets), xp.asarray(words), 100)
        sketch = sketch_corpus(corpus, 20, "full").to_host()
    five, ten = level(np.array([5, 10]))
    assert (sketch.walks[:EDGE_WALKS, :, 0] == [five, ten, ten, five]).all()
    assert (sketch.walks[:EDGE_WALKS, U, LINKS] >> V & 1).all()
    assert sketch.sizes == {"documents": 401, "tokens": 1000, "words": 100, "topics": 20, "full": 1}
