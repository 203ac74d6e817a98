"""`warploom.fit_topics`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from warploom.api.keywords import takes
from warploom.api.model import Topics, usable
from warploom.cluster.teams import split_workers
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.params.timing import Timing
from warploom.params.trends import TrendParams
from warploom.pipeline.answers import Questions
from warploom.pipeline.hints import given_in_python
from warploom.pipeline.topics import fit

if TYPE_CHECKING:
    from collections.abc import Sequence

    from distributed import Client


_DEFAULT = LdaParams()


@takes(TrendParams, TextInput, EdgeInput, TokenParams, LdaParams, ComputeParams, Timing)
def fit_topics(
    documents: Any,
    *,
    topics: int | Literal["auto"] = _DEFAULT.topics,
    iterations: int = _DEFAULT.iterations,
    alpha: float | None = _DEFAULT.alpha,
    beta: float = _DEFAULT.beta,
    seed: int = _DEFAULT.seed,
    sampler: Literal["auto", "pooled", "full"] = _DEFAULT.sampler,
    links: Any = None,
    vectors: Any = None,
    device: str | Sequence[int] = "auto",
    memory_limit: int | str | None = None,
    workers: int | Client | None = None,
    scheduler: str | None = None,
    config: str = "auto",
    **options: Any,
) -> Topics:
    """Learn the topics of documents, by LDA.

    Args:
        documents: One path as a str, or several as Paths; texts; lists of tokens; a data frame;
            a matrix of counts, a row per document; or a `Corpus`, which is taken as it is.
        topics: How many, or "auto" to try a range.
        iterations: Sweeps over all the tokens.
        alpha: A fixed prior on each topic in a document; None learns one per topic.
        beta: The prior on each word in a topic.
        seed: The same seed gives the same topics on one kind of device.
        sampler: "pooled" is the faster; "full" draws from the whole Gibbs conditional.
        links: Edges that inform the topics, in any form that `count_triangles` takes. They join
            documents' ids, or their positions if they have none.
        vectors: Embeddings that inform the topics: a matrix, or a list, with a row per document.
        device: "auto", "cpu", "cuda", or a list of GPU numbers.
        memory_limit: Most working memory per device or worker, such as "4GiB".
        workers: A number of local Dask workers, or a Dask `Client`.
        scheduler: The address of a Dask scheduler to run on.
        config: What picks the GPU's launch shape: "auto", "gcn", "rule" or a config's name.
        **options: How to read and tokenise, named as the command's flags are: `text_columns`,
            `keep_columns`, `stop_words`, `phrases`, `languages`, `min_documents` and so on.

    Raises:
        InputError: The documents or an option are wrong.
    """
    count, client = split_workers(workers)
    options |= {"topics": topics, "iterations": iterations, "alpha": alpha, "beta": beta}
    options |= {"seed": seed, "sampler": sampler, "device": device, "memory_limit": memory_limit}
    options |= {"workers": count, "scheduler": scheduler}
    params, compute = LdaParams.among(options), ComputeParams.among(options)
    reading, tokens = TextInput.among(options), TokenParams.among(options)
    timing = Timing.among(options)
    questions = Questions(reading, timing, TrendParams.among(options))
    given = given_in_python(links, vectors, options)
    model, records, access = fit(
        documents, reading, params, tokens, compute, config, client, timing, given
    )
    return usable(model, records, access, questions.answer(model, records))
