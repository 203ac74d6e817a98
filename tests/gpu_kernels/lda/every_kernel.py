"""Launches every LDA kernel in every form on a small corpus, for compute-sanitizer to watch:

compute-sanitizer --error-exitcode 1 --tool memcheck python -m tests.gpu_kernels.lda.every_kernel
"""

import re

import cupy
import numpy as np

from tests.topics.corpora import assert_counted, noise
from warploom.cluster.actors import Actors
from warploom.cluster.workers import LocalTeam
from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.lda import configs, cuda_table
from warploom.params.lda import LdaParams
from warploom.topics import clusters, hinting, inference, shards, sweeps, training
from warploom.values.graph import Graph
from warploom.values.hints import Hints, Links

CORPUS = noise([0, 1, 2, 15, 16, 17, 33, 4097, 200, 0], 13)
RUNS = (  # topics, GPUs, streamed
    (5, 2, True),
    (1030, 2, False),
    (configs.ROOMY_TOPICS + 1, 1, False),
)


def main():
    cupy.cuda.set_allocator(None)  # the pool would hide a step past an array's end
    sweeps.TRACE_POINTS, sweeps.learning_points = 1, lambda _: {1}
    training.SMALL_TOKENS, cuda_table.EM_STEPS = 0, 2
    clusters._LEAST_LIFT = 0  # so that the clusters of noise are counted for the prior too
    Actors._together = lambda _, calls: [call() for call in calls]  # racecheck loses threads
    launch, launched = Program.launch, set()

    def noting(program, name, grid, *arguments, **options):
        launched.update([(program, name)] if grid else [])
        launch(program, name, grid, *arguments, **options)

    Program.launch = noting
    for topics, gpus, streamed in RUNS:
        shards.plan = lambda share, *_, streamed=streamed: (shards.share_out(share, 2), streamed)
        for sampler in ("pooled", "full"):
            params = LdaParams(topics=topics, iterations=1, sampler=sampler)
            model = training.train(CORPUS, params, LocalTeam(choose_devices([0] * gpus)))
            assert_counted(model, CORPUS)
            print(f"{topics} topics, {sampler}: counted right.", flush=True)

    device, corpus = choose_devices([0])[0], noise([1100, 0, *[5] * 40], 13)
    path = Graph(np.minimum(np.arange(43), 41), np.arange(1, 42, dtype=np.int32))
    links = Links(path, np.arange(-1, 41, dtype=np.int32))
    hints = Hints(links, np.random.default_rng(0).random((42, 5)))
    model = training.train(
        corpus, LdaParams(topics=3, iterations=1), LocalTeam([device]), hints=hints
    )
    found = inference.with_mixtures(model, corpus, hints, LocalTeam([device]), None).mixtures
    assert hinting.with_links(found, links, 0.5, 3, device, None).documents == 42
    assert hinting.with_links(found, links, 0.5, 20_000, device, None).documents == 42
    print("Started from clusters, and inferred.", flush=True)

    kernel = re.compile(r"__global__ void\s+(?:\w+(?:\([\d, ]+\))?\s+)?(\w+)\(")
    every = {(p, name) for p in configs.programs() for name in kernel.findall(p.source())}
    assert launched == every, launched ^ every
    print(f"Launched all {len(every)} kernels.")


if __name__ == "__main__":
    main()
