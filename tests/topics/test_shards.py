"""However the documents are split, streamed or moved, the topics are those of one device."""

import os
import pickle
import re
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.memory import traced_peak
from tests.topics.corpora import assert_counted, corpus_of, fit, noise
from warploom import InputError, progress
from warploom.cluster import actors
from warploom.cluster.connecting import local_cluster
from warploom.cluster.remote import DaskTeam
from warploom.cluster.workers import WorkerLostError
from warploom.errors import DeviceError
from warploom.gpu_kernels import devices
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.lda import cpu, cpu_table
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics import shards, start, sweeps, training
from warploom.topics.replica import Replica
from warploom.values.graph import Graph
from warploom.values.hints import Hints, Links

pytestmark = pytest.mark.slow

CPU = choose_devices("cpu")[0]
samplers = st.sampled_from(["pooled", "full"])
lengths = st.lists(st.integers(0, 20) | st.integers(0, 150), min_size=1, max_size=25)


@pytest.fixture(scope="module", autouse=True)
def brief_runs():
    """One run, in which alpha is learnt early and little is scored."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "SMALL_TOKENS", 0)
        patch.setattr(sweeps, "TRACE_POINTS", 1)
        patch.setattr(sweeps, "learning_points", lambda _: {2})
        yield


def assert_same(model, expected):
    np.testing.assert_array_equal(model.assignments, expected.assignments)
    np.testing.assert_array_equal(model.alpha, expected.alpha)
    np.testing.assert_array_equal(model.word_documents, expected.word_documents)
    assert model.metrics == expected.metrics


def least_limit(corpus, *devices, **options):
    with pytest.raises(InputError, match="too little to train") as refusal:
        fit(corpus, *devices, memory_limit=1000, **options)
    return int(re.search(r"--memory-limit (\d+)MiB", refusal.value.hint)[1]) << 20


@settings(max_examples=12, deadline=None, derandomize=True)
@given(lengths, samplers, st.integers(2, 70), st.integers(1, 4), st.integers(1, 5), st.booleans())
def test_any_split_gives_the_same_topics(
    device, lengths, sampler, topics, workers, parts, streamed
):
    corpus, options = noise(lengths, 37), {"topics": topics, "iterations": 3, "sampler": sampler}
    expected = fit(corpus, device, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "plan", lambda share, *_: (shards.share_out(share, parts), streamed))
        model = fit(corpus, *[device] * workers, **options)
    assert_same(model, expected)
    assert_counted(model, corpus)


@pytest.mark.parametrize("sampler", ["pooled", "full"])
def test_any_number_of_threads_gives_the_same_topics(sampler, monkeypatch):
    corpus, options = noise([60] * 200, 500), {"iterations": 3, "sampler": sampler}
    expected = fit(corpus, CPU, **options)
    monkeypatch.setattr(cpu, "_LEAST_TOKENS", 100)
    monkeypatch.setattr(cpu_table, "_LEAST_CELLS", 100)
    for module in (cpu, cpu_table):
        monkeypatch.setattr(module, "cores", lambda: 16)
    assert_same(fit(corpus, CPU, **options), expected)


@pytest.mark.parametrize(
    ("documents", "vocabulary", "most"), [(2000, 40, 1.1), (20, 3000, 0.2)], ids=["dense", "sparse"]
)
def test_changes_travel_in_the_smaller_form(device, documents, vocabulary, most, monkeypatch):
    sizes, reduce = [], Replica.reduce

    def measuring(replica, parts):
        sizes.extend(part.nbytes for part in parts)
        reduce(replica, parts)

    monkeypatch.setattr(Replica, "reduce", measuring)
    corpus = noise([20] * documents, vocabulary)
    assert_same(*(fit(corpus, *[device] * n, topics=32, iterations=1) for n in (2, 1)))
    rows = vocabulary // (4 if device.kind == "cuda" else 2)  # a GPU's phase has half the words
    assert 0 < max(sizes) <= most * rows * 32 * 4


@pytest.mark.parametrize("workers", [2, 3])
def test_gpus_that_cannot_read_each_other_copy_instead(gpu, workers, monkeypatch):
    corpus, options = noise([40] * 60, 301), {"topics": 20, "iterations": 3}
    in_place = fit(corpus, *[gpu] * workers, **options)
    monkeypatch.setattr("warploom.gpu_kernels.lda.cuda_exchange.can_read", lambda _: False)
    copying = fit(corpus, *[gpu] * workers, **options)
    assert_same(copying, in_place)
    assert_same(copying, fit(corpus, gpu, **options))


def test_a_team_keeps_its_order_under_the_callers_own_stream(gpu):
    """The caller's thread then queues on one stream, and the team's other threads on another."""
    import cupy

    corpus, options = noise([150] * 2500, 2000), {"topics": 64, "iterations": 3}
    with cupy.cuda.Stream(non_blocking=True):
        model = fit(corpus, gpu, gpu, gpu, **options)
    assert_same(model, fit(corpus, gpu, **options))


@pytest.mark.parametrize("sampler", ["pooled", "full"])
def test_the_least_limit_that_is_named_works(device, sampler, monkeypatch):
    monkeypatch.setattr(start, "MOST_TOPICS", 0)  # with a start, this corpus needs no shards
    corpus = noise([0, 9000, *[150] * 2500], 2000)
    options = {"topics": 16, "iterations": 2, "sampler": sampler}
    limit = least_limit(corpus, device, **options)
    expected = fit(corpus, device, **options)
    model = fit(corpus, device, memory_limit=limit, **options)
    assert_same(model, expected)
    assert expected.shards == 1 < model.shards
    assert 0 < model.peak_bytes <= limit < expected.peak_bytes + (2 << 20)
    if device.kind == "cpu":
        assert traced_peak(partial(fit, corpus, device, memory_limit=limit, **options)) <= limit
    with pytest.raises(InputError):
        fit(corpus, device, memory_limit=limit - (1 << 20), **options)


@pytest.mark.parametrize(
    ("documents", "length", "vocabulary", "topics", "width"),
    [(600, 200, 5000, 4, 0), (5000, 3, 300, 40, 0), (400, 20, 30_000, 30, 0), (600, 5, 99, 4, 400)],
    ids=["long", "short", "many words", "vectors"],
)
def test_the_least_limit_holds_the_start(documents, length, vocabulary, topics, width):
    rng = np.random.default_rng(0)
    subjects = rng.integers(topics, size=(documents, 1))
    words = subjects + topics * rng.integers(vocabulary // topics, size=(documents, length))
    corpus = corpus_of(list(words), vocabulary)
    vectors = rng.normal(size=(topics, width))[subjects[:, 0]] if width else None
    options = {"topics": topics, "iterations": 2, "hints": Hints(vectors=vectors)}
    limit, expected = least_limit(corpus, CPU, **options), fit(corpus, CPU, **options)
    limited = partial(fit, corpus, CPU, memory_limit=limit, **options)
    assert_same(limited(), expected)
    assert limit / 3 < traced_peak(limited) <= limit
    with pytest.raises(InputError, match=f"the least that works is {limit >> 20} MiB"):
        fit(corpus, CPU, memory_limit=limit - (1 << 20), **options)


@pytest.mark.parametrize("kind", ["links", "vectors"])
def test_the_least_limit_holds_the_blending_of_hints(kind, monkeypatch):
    monkeypatch.setattr(start, "MOST_TOPICS", 0)  # its sample would hide a small corpus's hints
    rng, documents, topics = np.random.default_rng(0), 30_000, 20
    subjects = np.arange(documents) * topics // documents
    corpus = corpus_of(list(5 * subjects[:, None] + rng.integers(5, size=(documents, 6))), 100)
    numbers = np.arange(documents, dtype=np.int32)
    # Half of each document's links go anywhere, so that mixtures fill up, which is the worst case.
    near, far = numbers[:, None] + np.arange(1, 9), rng.integers(documents, size=(documents, 8))
    ends = np.hstack([near % documents, far]).astype(np.int32).ravel()
    graph = Graph(16 * np.arange(documents + 1), ends)
    given = {"links": Links(graph, numbers), "vectors": rng.normal(size=(topics, 64))[subjects]}

    def trained(limit):
        compute = ComputeParams(device="cpu", memory_limit=limit)
        params, hints = LdaParams(topics=topics, iterations=8), Hints(**{kind: given[kind]})
        return train_topics(corpus, params, TokenParams(), compute, hints=hints)

    with pytest.raises(InputError, match="too little to train") as refusal:
        trained(1000)
    limit = int(re.search(r"--memory-limit (\d+)MiB", refusal.value.hint)[1]) << 20
    model, expected = trained(limit), trained(None)
    assert model.link_weight or model.topic_vectors.weight
    np.testing.assert_array_equal(model.inferred.shares, expected.inferred.shares)
    assert limit / 3 < traced_peak(partial(trained, limit)) <= limit


def test_the_start_is_not_held_against_each_workers_part_of_the_memory(monkeypatch):
    corpus, options = noise([200] * 600, 500), {"topics": 4, "iterations": 2}
    least, expected = least_limit(corpus, CPU, **options), fit(corpus, CPU, **options)
    monkeypatch.setattr(devices, "free_bytes", lambda _: least)
    assert_same(fit(corpus, *[CPU] * 3, **options), expected)
    monkeypatch.setattr(devices, "free_bytes", lambda _: least - (1 << 20))
    with pytest.raises(InputError, match=f"the least that works is {least >> 20} MiB"):
        fit(corpus, CPU, **options)


@pytest.mark.parametrize(
    "options",
    [{"topics": 30, "drop": [3]}, {"topics": 36, "seed_words": {"A": ["7"]}}, {"topics": 2}],
    ids=["drop", "seed", "fewer"],
)
def test_the_limit_that_a_later_night_names_works(options):
    corpus = noise([20] * 3000, 500)

    def night(limit=None, previous=None, **options):
        compute = ComputeParams(device="cpu", memory_limit=limit)
        params = LdaParams(iterations=2, **options)
        return train_topics(corpus, params, TokenParams(), compute, previous=previous)

    first = night(topics=30)
    with pytest.raises(InputError, match=f"train {options['topics']} topics") as refusal:
        night(1000, first, **options)
    limit = re.search(r"--memory-limit (\d+MiB)", refusal.value.hint)[1]
    assert_same(night(limit, first, **options), night(None, first, **options))


def test_the_limit_that_is_named_serves_every_size_that_auto_tries():
    corpus = noise([10] * 2000, 500)

    def chosen(limit):
        compute = ComputeParams(device="cpu", memory_limit=limit)
        return train_topics(corpus, LdaParams(topics="auto", iterations=2), TokenParams(), compute)

    with pytest.raises(InputError, match="too little to train") as refusal:
        chosen(1000)
    model = chosen(re.search(r"--memory-limit (\d+MiB)", refusal.value.hint)[1])
    assert max(row["topics"] for row in model.candidates) >= 16


@pytest.mark.parametrize("step", ["__init__", "finish"])
def test_training_goes_on_in_smaller_shards_when_memory_runs_out(device, step, monkeypatch, caplog):
    corpus, options = noise([150] * 2500, 2000), {"topics": 16, "iterations": 2}
    expected, real, failures = fit(corpus, device, **options), getattr(Replica, step), [MemoryError]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    monkeypatch.setattr(Replica, step, failing_once)
    model = fit(corpus, device, **options)
    assert_same(model, expected)
    assert model.shards > 1
    assert "trying again within" in caplog.text
    failures += [MemoryError] * 100
    with pytest.raises(DeviceError, match="cannot be split any further"):
        fit(corpus, device, **options)


def test_a_table_too_large_for_the_device_is_refused_in_words(device):
    with pytest.raises(InputError, match=r"10,000 topics over 100,000,000 words.*fewer topics"):
        fit(noise([5], 100_000_000), device, topics=10_000)


def test_more_topics_than_shared_memory_holds_are_refused_in_words(gpu, monkeypatch):
    monkeypatch.setattr("warploom.gpu_kernels.lda.cuda_table.attribute", lambda _: 64 << 10)
    with pytest.raises(DeviceError, match="at most 8,064 topics"):
        fit(noise([5], 9), gpu, topics=10_000)


@pytest.fixture(scope="module")
def client():
    with local_cluster(3) as client:
        yield client


@settings(max_examples=2, deadline=None, derandomize=True)
@given(lengths, samplers)
def test_dask_workers_give_the_same_topics(client, device, lengths, sampler):
    corpus, options = noise([30, 30, *lengths], 37), {"iterations": 3, "sampler": sampler}
    model = training.train(corpus, LdaParams(**options), DaskTeam(client, device.kind))
    assert model.shards > 1
    assert_same(model, fit(corpus, device, **options))


def test_workers_in_the_clients_own_process_serve_too():
    corpus = noise([30] * 20, 37)
    pages = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    with Client(n_workers=2, processes=False, set_as_default=False, **pages) as client:
        model = training.train(corpus, LdaParams(iterations=3), DaskTeam(client, "cpu"))
    assert model.shards == 2
    assert_same(model, fit(corpus, CPU, iterations=3))


def test_an_interrupt_does_not_wait_for_a_silent_worker(client):
    workers = DaskTeam(client, "cpu").workers()
    silent = client.run(os.getpid)[workers[1].address]
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    interrupt = threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    try:
        with actors.Actors(workers, [str] * 3) as held:
            os.kill(silent, signal.SIGSTOP)
            interrupt.start()
            with pytest.raises(KeyboardInterrupt):
                held.call(str.upper)
    finally:
        os.kill(silent, signal.SIGCONT)
        signal.signal(signal.SIGINT, usual)
    assert len(client.nthreads()) == 3  # so it was not the scheduler that gave up


def test_workers_fetch_from_each_other_and_not_through_the_client(client):
    """A dictionary is the shard: `get` sends from one, and `keep_as` receives in another."""
    workers = DaskTeam(client, "cpu").workers()
    held = [{rank: np.full(1 << 18, 10 * n + rank) for rank in range(3)} for n in range(3)]
    with actors.Actors(workers, [partial(first_of, each) for each in held]) as shards:
        with pytest.MonkeyPatch.context() as patch:
            arguments, run = [], client.run
            patch.setattr(client, "run", lambda *a, **k: arguments.append(a) or run(*a, **k))
            shards.exchange(dict.get, keep_as, "fetched")
        assert len(arguments) == 3
        assert len(pickle.dumps(arguments)) < 10_000
        for rank, fetched in enumerate(shards.call(dict.get, "fetched")):
            np.testing.assert_array_equal(fetched, [each[rank] for each in held])


def keep_as(held, parts, name):
    held[name] = parts


def first_of(thing, device):
    return thing


def test_workers_drop_the_shares_of_a_client_that_went_silent(client, monkeypatch):
    def held():
        from warploom.cluster.actors import _held

        return len(_held)

    monkeypatch.setattr(actors, "IDLE_SECONDS", 0.3)
    abandoned = actors.Actors(DaskTeam(client, "cpu").workers(), [str])
    deadline = time.monotonic() + 60
    while any(client.run(held).values()) and time.monotonic() < deadline:
        time.sleep(0.1)
    with abandoned, pytest.raises(WorkerLostError, match="no longer holds"):
        abandoned.call(str.upper)


def test_training_outlives_its_workers(client, monkeypatch, caplog):
    """This one goes last, as it leaves the cluster one worker."""
    monkeypatch.setattr(sweeps, "CHECKPOINT_SECONDS", 0)
    corpus, victims, swept = noise([40] * 30, 37), list(client.run(os.getpid).values()), []

    def kill_between_sweeps(step, done, total):
        swept.append(done)
        if swept == [1, 2, 3]:
            os.kill(victims.pop(), signal.SIGKILL)

    def kill_as_changes_are_fetched(*arguments, exchange=actors.Actors.exchange):
        if swept[-1:] == [6] and len(victims) == 2:
            os.kill(victims.pop(), signal.SIGKILL)
        exchange(*arguments)

    monkeypatch.setattr(actors.Actors, "exchange", kill_as_changes_are_fetched)
    with progress.listening(kill_between_sweeps):
        model = training.train(corpus, LdaParams(iterations=8), DaskTeam(client, "cpu"))
    assert swept == [1, 2, 3, 3, 4, 5, 6, 7, 8]
    assert caplog.text.count("goes on from its last checkpoint") == 2
    assert model.shards == 1
    assert_same(model, fit(corpus, CPU, iterations=8))
