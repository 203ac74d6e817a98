"""Who chooses a config and says so; and that no choice can change a result."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.autotune.samples import generated, moved, random_weights
from warploom.autotune import selection
from warploom.autotune.generators import Randomness, generate_corpus
from warploom.autotune.network import Weights, gpu_model
from warploom.autotune.rule import triangle_rule
from warploom.autotune.selection import choose_lda_config, choose_triangle_config
from warploom.autotune.sketching import sketch_graph
from warploom.errors import InputError
from warploom.gpu_kernels.triangles import open_counter
from warploom.gpu_kernels.triangles.configs import CONFIGS, CPU_CONFIG
from warploom.params.lda import LdaParams
from warploom.values.execution import Device
from warploom.values.graph import Graph

# Choosing launches nothing for a graph on the host, so no GPU need be there.
CARD = Device("cuda", name="Test X1")
LAST = CONFIGS[-1]


@pytest.fixture(scope="module")
def graph():
    return generated("teams", rows=600)


def favouring(graph, *names, gpu=CARD.name):
    """Weights that rank the configs as they are named here."""
    weights = random_weights(sketch_graph(graph), names, gpu=gpu)
    bias = 1e6 * np.arange(len(names), dtype=np.float32)
    return replace(weights, head=replace(weights.head, out_bias=bias))


def test_the_gcn_is_asked_when_forced_or_when_the_graph_repays_it(graph, monkeypatch):
    def chosen(how):
        config = choose_triangle_config(graph, CARD, how, weights=favouring(graph, LAST.name))
        return config, config.chosen_by

    assert chosen("gcn") == (LAST, "gcn")
    assert chosen("auto") == (triangle_rule(graph), "rule")
    monkeypatch.setattr(selection, "FEWEST_EDGES", graph.edges)
    assert chosen("auto") == (LAST, "gcn")
    assert chosen("rule") == (triangle_rule(graph), "rule")
    assert chosen(CONFIGS[0].name) == (CONFIGS[0], "user")


def test_a_corpus_gets_a_launch_shape_of_its_own_sampler(monkeypatch):
    corpus, h100 = (
        generate_corpus("posts", 4000, Randomness(np, "")),
        Device("cuda", name="NVIDIA H100"),
    )

    def chosen(how, **options):
        config = choose_lda_config(corpus, LdaParams(**options), h100, how)
        return config.kernel, config.chosen_by

    assert chosen("gcn", sampler="full") == ("full", "gcn")
    assert chosen("gcn", sampler="pooled") == ("pooled", "gcn")
    assert chosen("gcn", topics="auto") == chosen("auto") == ("pooled", "rule")
    monkeypatch.setattr(selection, "FEWEST_SAMPLES", 10 * corpus.tokens)
    assert [chosen("auto", iterations=count)[1] for count in (9, 10)] == ["rule", "gcn"]
    monkeypatch.setattr(selection, "MOST_TOKENS", corpus.tokens - 1)
    assert [chosen(how)[1] for how in ("auto", "gcn")] == ["rule", "gcn"]


def test_the_cpu_has_one_config_and_an_empty_graph_needs_no_network(graph):
    assert choose_triangle_config(graph, Device("cpu"), "gcn") is CPU_CONFIG
    empty = Graph(np.zeros(3, np.int32), np.zeros(0, np.int32))
    weights = favouring(graph, LAST.name)
    assert choose_triangle_config(empty, CARD, "gcn", weights=weights).chosen_by == "rule"


def test_a_misspelt_name_is_refused_on_any_device(graph):
    with pytest.raises(InputError, match="Did you mean 'tricore-b128'"):
        choose_triangle_config(graph, Device("cpu"), "tricore-128")


def test_another_gpu_gets_the_shipped_weights_and_not_a_strangers(graph, tmp_path, monkeypatch):
    shipped = choose_triangle_config(graph, Device("cuda", name="NVIDIA H100"), "gcn")
    favouring(graph, LAST.name, gpu="NVIDIA A100").save(tmp_path / "mine.safetensors")
    monkeypatch.setenv("WARPLOOM_WEIGHTS", str(tmp_path))
    config = choose_triangle_config(graph, Device("cuda", name="Abacus 9000"), "gcn")
    assert (config, config.chosen_by) == (shipped, "gcn")
    assert config != LAST


def test_a_config_that_no_longer_exists_is_passed_over(graph):
    weights = favouring(graph, "retired-b32", LAST.name, CONFIGS[0].name)
    assert choose_triangle_config(graph, CARD, "gcn", weights=weights) == LAST


@pytest.mark.parametrize("as_folder", [False, True])
def test_users_weights_go_before_the_shipped_ones(graph, tmp_path, monkeypatch, as_folder):
    favouring(graph, LAST.name, gpu="NVIDIA H100 NVL").save(tmp_path / "mine.safetensors")
    monkeypatch.setenv(
        "WARPLOOM_WEIGHTS", str(tmp_path if as_folder else tmp_path / "mine.safetensors")
    )
    assert choose_triangle_config(graph, Device("cuda", name="NVIDIA H100 PCIe"), "gcn") == LAST


def test_missing_damaged_or_misshapen_weights_are_named(graph, tmp_path, monkeypatch):
    path, weights = tmp_path / "mine.safetensors", favouring(graph, LAST.name)
    monkeypatch.setenv("WARPLOOM_WEIGHTS", str(path))
    with pytest.raises(InputError, match="where there are no weights"):
        choose_triangle_config(graph, CARD, "gcn")
    path.write_bytes(b"not weights")
    with pytest.raises(InputError, match=r"mine\.safetensors: the file is damaged"):
        choose_triangle_config(graph, CARD, "gcn")
    for metadata in (None, {"format": "pt"}):
        save_file({"weight": np.zeros(1)}, path, metadata)
        with pytest.raises(InputError, match="another program wrote them"):
            Weights.load(path)
    replace(weights, layers=replace(weights.layers, own=weights.layers.own[:2])).save(path)
    with pytest.raises(InputError, match="shapes"):
        Weights.load(path)


def test_a_wrong_prediction_changes_only_the_time(graph, gpu):
    adjacency = np.zeros((graph.size, graph.size))
    adjacency[np.repeat(np.arange(graph.size), np.diff(graph.offsets)), graph.neighbors] = 1
    resident = moved(graph, gpu)
    for config in CONFIGS:
        chosen = choose_triangle_config(resident, gpu, "gcn", weights=favouring(graph, config.name))
        assert chosen == config
        assert (
            open_counter(resident, gpu, chosen).count() == (adjacency @ adjacency * adjacency).sum()
        )


def test_even_senseless_weights_give_a_legal_config(graph):
    weights = favouring(graph, *(config.name for config in CONFIGS))
    broken = replace(weights, head=replace(weights.head, out=weights.head.out * np.nan))
    assert choose_triangle_config(graph, CARD, "gcn", weights=broken) in CONFIGS


@pytest.mark.parametrize(
    ("name", "model"),
    [("NVIDIA H100 80GB HBM3", "h100"), ("NVIDIA A100-SXM4-40GB", "a100"), ("Tesla T4", "t4")],
)
def test_gpus_are_told_apart_by_model(name, model):
    assert gpu_model(name) == model
