"""Timing finds the best config, wastes little on the worst, and trusts no count."""

import pytest

from warploom.autotune.timing import time_configs
from warploom.errors import DeviceError
from warploom.values.execution import KernelConfig


def configs_of(*kernels):
    return [KernelConfig(kernel, size) for kernel in kernels for size in (256, 64, 1024)]


class Model:
    """Known costs: an index, work that can be shared out, and a tail that cannot."""

    name = "model"

    def __init__(self, work, *, index=None, tail=None, answers=None):
        self.work, self.index, self.tail = work, index or {}, tail or {}
        self.answers, self.spent = answers or {}, 0.0

    def load(self, config):
        self.kernel = config.kernel
        self.penalty = {64: 1.1, 256: 1.0, 1024: 0.9}[config.block_size]

    def time_index(self, repeats=1):
        return self.index.get(self.kernel, 0.0)

    def time_run(self, shares=1, repeats=1):
        self.shares = shares
        seconds = max(self.work[self.kernel] / shares, self.tail.get(self.kernel, 0)) * self.penalty
        self.spent += seconds * repeats
        return seconds

    def answer(self):
        return self.answers.get(self.kernel, 7) // self.shares


def by_name(measured):
    return {config.name: result for config, result in measured.items()}


def test_the_index_counts_towards_a_time():
    measured = by_name(
        time_configs(Model({"a": 2.0, "b": 1.0}, index={"b": 2.0}), configs_of("a", "b"))
    )
    assert measured["a-b1024"] == (pytest.approx(1.8), 7)
    assert measured["b-b256"] == (pytest.approx(3.0), 7)


def test_a_hopeless_variant_is_estimated_from_a_small_part():
    benchmark = Model({"a": 1.0, "b": 1.5, "slow": 500.0})
    measured = by_name(time_configs(benchmark, configs_of("a", "b", "slow")))
    assert measured["slow-b256"] == measured["slow-b64"] == (pytest.approx(500), None)
    assert benchmark.spent < 25


def test_a_winner_whose_parts_are_all_tail_is_not_dropped():
    measured = time_configs(Model({"a": 1.0, "b": 0.1}, tail={"b": 0.8}), configs_of("a", "b"))
    assert min(measured, key=lambda config: measured[config].seconds).name == "b-b1024"


@pytest.mark.parametrize("expected", [7, None])
def test_a_wrong_count_is_refused(expected):
    benchmark = Model({"a": 1.0, "b": 1.2, "c": 1.1}, answers={"b": 8})
    with pytest.raises(DeviceError, match="should be 7, but b-b256 gave 8"):
        time_configs(benchmark, configs_of("a", "b", "c"), expected=expected)


def test_a_kernel_far_ahead_of_all_others_is_not_its_own_witness():
    benchmark = Model({"a": 1.0, "slow": 500.0}, answers={"a": 8})
    with pytest.raises(DeviceError, match="slow-b256 gave 7"):
        time_configs(benchmark, configs_of("a", "slow"))


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_one_hiccup_does_not_condemn_a_variant(order):
    class Hiccup(Model):
        def time_index(self, repeats=1):
            return self.index.pop(self.kernel, 0.0)

    measured = by_name(
        time_configs(Hiccup({"a": 20e-6, "b": 10e-6}, index={"b": 3e-4}), configs_of(*order))
    )
    assert measured["b-b1024"] == (pytest.approx(9e-6), 7)
