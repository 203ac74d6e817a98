"""The main topic of each id that documents belong to."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import comparable
from warploom.values.topics import TopicModel


def belonging(ids: pa.Table) -> tuple[pa.Array, HostArray]:
    """Ids, and the document that belongs to each.

    A document belongs to its `vertex`, to each of those listed under `together`, or else to its
    own `id`.
    """
    if "together" in ids.column_names and "vertex" not in ids.column_names:
        lists = ids["together"].combine_chunks()
        names, documents = lists.flatten(), to_numpy(pc.list_parent_indices(lists))
    else:
        names = ids["vertex" if "vertex" in ids.column_names else "id"].combine_chunks()
        documents = np.arange(len(ids))
    return names.drop_null(), documents[to_numpy(names.is_valid())]


def main_topics(model: TopicModel, ids: pa.Table) -> tuple[pa.Array | pa.ChunkedArray, HostArray]:
    """Ids, and each one's topic or -1. With several documents, that with most tokens."""
    if not {"vertex", "together"} & set(ids.column_names):
        return ids["id"], model.mixtures_without_links.main()
    names, documents = belonging(ids)
    owners = to_numpy(comparable(names)[0].dictionary_encode().indices)
    firsts = np.unique(owners, return_index=True)[1]
    return names.take(from_numpy(firsts)), _heaviest(model, owners, documents, len(firsts))


def _heaviest(model: TopicModel, owners: HostArray, documents: HostArray, count: int) -> HostArray:
    from scipy import sparse  # slow to import

    mixtures, lengths = model.mixtures_without_links.to_host(), np.diff(model.offsets)
    cells = (mixtures.shares.astype(np.int64), mixtures.topics, mixtures.offsets)
    shares = sparse.csr_array(cells, (len(lengths), model.n_topics))
    owned = sparse.csr_array((lengths[documents], (owners, documents)), (count, len(lengths)))
    tokens = owned @ shares
    main, filled = np.full(count, -1, np.int32), np.diff(tokens.indptr) > 0
    ranks = tokens.data * model.n_topics - tokens.indices  # a tie goes to the earlier topic
    main[filled] = -np.maximum.reduceat(ranks, tokens.indptr[:-1][filled]) % model.n_topics
    return main
