"""`warploom.LDA` where scikit-learn's `LatentDirichletAllocation` would stand."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.topics.texts import about, subject_of
from warploom import LDA
from warploom.gpu_kernels.devices import using

pytestmark = pytest.mark.slow

SUBJECTS = ["farm", "sky", "music"]
TEXTS = about(*SUBJECTS)
VECTORIZER = CountVectorizer().fit(TEXTS)
COUNTS = VECTORIZER.transform(TEXTS)


def quick(topics=3, **options):
    return LDA(topics, **{"iterations": 40, "random_state": 0, "device": "cpu", **options})


@parametrize_with_checks([quick(iterations=3)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_takes_every_argument_of_the_original():
    assert LDA(**LatentDirichletAllocation().get_params()).n_components == 10


def test_components_are_counts_plus_the_prior(device):
    with using(device) as xp:
        lda = quick(topic_word_prior=0.5, device=device.kind).fit(xp.asarray(COUNTS.toarray()))
    assert np.allclose(lda.components_.sum(axis=0), COUNTS.sum(axis=0) + 1.5)
    words = VECTORIZER.get_feature_names_out()
    subjects = [subject_of(words[row.argsort()[-8:]]) for row in lda.components_]
    assert [subjects[k] for k in lda.transform(COUNTS).argmax(axis=1)] == SUBJECTS * 30
    assert lda.get_feature_names_out().tolist() == ["lda0", "lda1", "lda2"]
    assert np.allclose(lda.transform(np.zeros((1, 24))).sum(), 1)
    # Once its subject is known, a document picks evenly among eight words.
    assert lda.perplexity(COUNTS) == pytest.approx(8, rel=0.1)
    assert np.isnan(lda.score(np.eye(24)))  # one token leaves nothing to complete
    assert lda.score(COUNTS) == pytest.approx(-1800 * np.log(lda.perplexity(COUNTS)))


def test_unnormalised_mixtures_count_tokens():
    lda = quick(doc_topic_prior=0.5)
    assert np.allclose(lda.fit_transform(COUNTS, normalize=False).sum(axis=1), 20 + 3 * 0.5)


def test_errors_use_scikit_learns_names():
    with pytest.raises(ValueError, match="n_components cannot be 0"):
        quick(0).fit(COUNTS)


def test_one_topic_is_the_word_counts():
    lda = quick(1).fit(COUNTS)
    assert np.allclose(lda.components_, COUNTS.sum(axis=0) + 0.01)
    assert lda.perplexity(COUNTS) == pytest.approx(24, rel=0.05)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(CountVectorizer(), quick(), LogisticRegression())
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(TEXTS, SUBJECTS * 30)))
    assert pipeline.predict(about(*SUBJECTS, each=1, seed=1)).tolist() == SUBJECTS
    search = GridSearchCV(quick(), {"n_components": [2, 3]}, cv=2).fit(COUNTS)
    assert search.best_params_ == {"n_components": 3}


def test_with_pyldavis():
    adapter = pytest.importorskip("pyLDAvis.lda_model")
    prepared = adapter.prepare(quick().fit(COUNTS), COUNTS, VECTORIZER, R=8, n_jobs=1).topic_info
    shown = [prepared[prepared["Category"] == f"Topic{k}"]["Term"][:8] for k in (1, 2, 3)]
    assert sorted(map(subject_of, shown)) == sorted(SUBJECTS)


def test_without_scikit_learn_only_making_one_fails():
    script = "import sys; sys.modules['sklearn'] = None; from warploom import *; print(1); LDA()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert "needs scikit-learn" in done.stderr
