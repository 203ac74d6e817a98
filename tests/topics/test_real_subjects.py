"""Topics agree with people's labels on real corpora. benchmarks/topic_quality.py has the rest."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import normalized_mutual_info_score

import warploom

pytestmark = pytest.mark.slow


def agreement(table, **options):
    labels = table["label"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    documents = table.select(["id", "text"])
    model = warploom.fit_topics(documents, topics=int(np.max(labels)) + 1, **options)
    return normalized_mutual_info_score(labels[labels >= 0], model.main_topics[labels >= 0])


def test_short_titles(real_data):
    assert agreement(pq.read_table(real_data("text/stackoverflow.parquet"))) > 0.70


@pytest.mark.parametrize(("linked", "least"), [(False, 0.41), (True, 0.50)])
def test_abstracts(real_data, linked, least):
    links = real_data("text/cora/links.parquet") if linked else None
    assert agreement(pq.read_table(real_data("text/cora/documents.parquet")), links=links) > least
