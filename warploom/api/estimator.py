"""`warploom.LDA`: the scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from warploom.api.keywords import naming
from warploom.api.model import usable
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.devices import choose_devices
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.readers.objects.documents import corpus_from_counts, on_host
from warploom.topics.inference import Inferrer
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError:  # the name must still exist, for `help(warploom)` and `import *`

    class _Transformer:
        def __new__(cls, *args: object, **kwargs: object) -> Self:
            raise ImportError("warploom.LDA needs scikit-learn 1.6 or newer. Install it with pip.")

else:

    class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc,no-redef]
        pass


_DEFAULT = LdaParams()
_WHERE = ("device", "memory_limit")
_THEIR_NAMES = {
    "topics": "n_components",
    "alpha": "doc_topic_prior",
    "beta": "topic_word_prior",
    "seed": "random_state",
}


class LDA(_Transformer):
    """Stands in for scikit-learn's `LatentDirichletAllocation`, and trains by Gibbs sampling.

    Args:
        n_components: The number of topics.
        doc_topic_prior: A fixed prior on each topic in a document; None learns one per topic.
        topic_word_prior: The prior on each word in a topic; None is `fit_topics`' default.
        random_state: A seed, a `RandomState`, or None for NumPy's global one.
        iterations, sampler, device, memory_limit: As in `fit_topics`.

    The other arguments steer scikit-learn's variational method. They are accepted, so that a
    program runs unchanged, and have no effect: `max_iter` is one of them.

    Attributes:
        components_: Topics by words: how many tokens each was assigned, plus the prior.
        doc_topic_prior_: The prior on each topic.
        model_: The model as `fit_topics` gives it, with its metrics.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        random_state: Any = None,
        iterations: int = _DEFAULT.iterations,
        sampler: Any = _DEFAULT.sampler,
        device: str | Sequence[int] = "auto",
        memory_limit: int | str | None = None,
        max_iter: object = None,
        learning_method: object = None,
        learning_decay: object = None,
        learning_offset: object = None,
        batch_size: object = None,
        evaluate_every: object = None,
        total_samples: object = None,
        perp_tol: object = None,
        mean_change_tol: object = None,
        max_doc_update_iter: object = None,
        n_jobs: object = None,
        verbose: object = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.random_state = random_state
        self.iterations = iterations
        self.sampler = sampler
        self.device = device
        self.memory_limit = memory_limit
        self.max_iter = max_iter
        self.learning_method = learning_method
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.batch_size = batch_size
        self.evaluate_every = evaluate_every
        self.total_samples = total_samples
        self.perp_tol = perp_tol
        self.mean_change_tol = mean_change_tol
        self.max_doc_update_iter = max_doc_update_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    @naming(_WHERE)
    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the topics of a matrix of counts with a row per document."""
        params = self._params()
        model = train_topics(self._corpus(X, reset=True), params, TokenParams(), self._compute())
        self.model_ = usable(model)
        self.components_ = model.word_topic.dense().T + params.beta
        self.doc_topic_prior_ = model.alpha
        self.topic_word_prior_ = params.beta
        self.n_iter_ = self.iterations
        self._n_features_out = model.n_topics
        return self

    def transform(self, X: Any, *, normalize: bool = True) -> HostArray:
        """Each document's mixture of topics. One with no words gets the prior's.

        Without `normalize`, a row sums to the document's tokens plus the priors.
        """
        inferrer, corpus = self._inferrer(), self._corpus(X)
        found, prior = inferrer.mixtures(corpus), self.doc_topic_prior_
        shape, tokens = (corpus.documents, len(prior)), np.diff(corpus.offsets)[:, None]
        listed = sparse.csr_array((found.weights(), found.topics, found.offsets), shape).toarray()
        # An even prior leaves a document's topics in the order that `infer` gives.
        weights = np.where(listed.any(axis=1)[:, None], listed * tokens + prior.mean(), prior)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(weights * (1 if normalize else tokens + prior.sum()))

    def fit_transform(self, X: Any, y: object = None, *, normalize: bool = True) -> HostArray:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X, normalize=normalize)

    def score(self, X: Any, y: object = None) -> float:
        """The log-likelihood of the documents, estimated by document completion.

        It is NaN if no document has two tokens.
        """
        per_token, tokens = self._likelihood(X)
        return per_token * tokens

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """`exp(-score / tokens)`; lower is better."""
        return float(np.exp(-self._likelihood(X)[0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags

    def _params(self) -> LdaParams:
        seed = self.random_state
        single = self.n_components == 1  # no use as a model, but scikit-learn allows it
        options = {
            "topics": 2 if single else self.n_components,
            "alpha": self.doc_topic_prior,
            "beta": _DEFAULT.beta if self.topic_word_prior is None else self.topic_word_prior,
            "seed": seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31),
            "iterations": self.iterations,
            "sampler": self.sampler,
        }
        try:
            params = LdaParams.checked(options)
        except InputError as error:
            name, rest = error.message.split(" ", 1)
            raise InputError(f"{_THEIR_NAMES.get(name, name)} {rest}", error.hint) from None
        return params.model_copy(update={"topics": 1}) if single else params

    def _likelihood(self, X: Any) -> tuple[float, int]:
        inferrer, corpus = self._inferrer(), self._corpus(X)
        per_token = inferrer.completion_likelihood(corpus)
        return np.nan if per_token is None else per_token, corpus.tokens

    @naming(_WHERE)
    def _inferrer(self) -> Inferrer:
        check_is_fitted(self)
        return Inferrer(self.model_, choose_devices(self._compute().device)[0])

    def _compute(self) -> ComputeParams:
        return ComputeParams.checked({name: getattr(self, name) for name in _WHERE})

    def _corpus(self, X: Any, *, reset: bool = False) -> Corpus:
        X = validate_data(self, on_host(X), reset=reset, accept_sparse="csr")
        check_non_negative(X, "LDA")
        counts = sparse.csr_array(X, dtype=np.float64, copy=True)
        if reset and (counts.data % 1).any():
            doubt("LDA models counts, so these weights were rounded up to whole numbers.")
        np.ceil(counts.data, out=counts.data)
        return corpus_from_counts(counts)
