"""Small helpers for tests that start from text."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from warploom.params.text import TokenParams
from warploom.text.corpus import build_corpus
from warploom.values.inputs import Documents

SUBJECTS = {
    "farm": "wheat soil tractor meadow orchard barley plough harvest",
    "sky": "crater eclipse nebula galaxy orbit planet comet telescope",
    "music": "trumpet rhythm melody concert chord cello choir violin",
    "baking": "loaf yeast flour pastry dough sugar butter oven",
    "sea": "anchor harbour sail mast tide keel rudder voyage",
    "law": "judge jury verdict appeal statute witness lawyer trial",
}


def about(*subjects, each=30, length=20, seed=0):
    """Texts that take the subjects in turn, each text in its subject's words alone."""
    random = np.random.default_rng(seed)
    return [
        " ".join(random.choice(SUBJECTS[subject].split(), length))
        for _ in range(each)
        for subject in subjects
    ]


def subject_of(words):
    return max(SUBJECTS, key=lambda name: len(set(words) & set(SUBJECTS[name].split())))


def documents(content, rows=None):
    """Texts or token lists as a stream, in batches of so many rows."""
    name = "tokens" if any(isinstance(each, list) for each in content) else "text"
    kind = pa.list_(pa.string()) if name == "tokens" else pa.string()
    table = pa.table({name: pa.array(content, kind)})
    return Documents(lambda: iter(table.to_batches(rows)))


def corpus_of(content, **options):
    return build_corpus(documents(content), TokenParams.checked(options))


def spelt(corpus):
    """Each document as its list of words."""
    words = corpus.vocabulary.take(corpus.words).to_pylist()
    return [words[start:stop] for start, stop in pairwise(corpus.offsets)]


def kept(content, **options):
    """Each document's words, with no limit on how rare or common they are."""
    return spelt(corpus_of(content, **{"min_documents": 1, "max_share": 1, **options}))
