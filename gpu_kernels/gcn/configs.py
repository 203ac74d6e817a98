"""The shape of a sketch and of the network, which the twins and the stored weights share.

A sketch is `WALKS` small subgraphs of four nodes each: a start u, a neighbour v of u, another
neighbour x of u, and a neighbour w of v. Each node has a byte per column, then a byte of links.

In a corpus, u and w are documents and v and x are words, and only the first column is filled.
There is no index by word, so w and the words' degrees come from a poll of evenly spread tokens.
"""

from collections.abc import Iterator

from warploom.gpu_kernels.compile import Program

EDGE_WALKS = 192  # start at evenly spread edges, so rows are sampled by their length
ROW_WALKS = 64  # start at the longest rows, which keep a few threads busy when the rest are done
WALKS = EDGE_WALKS + ROW_WALKS
WINDOW = 1024  # rows that a row walk looks through
POLL = 8192  # tokens

NODES = U, V, X, W = range(4)
COLUMNS = (
    "length",  # of the node's row in the whole graph
    "rank",  # vertex numbers above its own
    "next_length",  # of the row after its own, which the next thread takes
    "drift",  # between the first entries of those two rows
    "gap",  # between its number and its parent's
    "after",  # entries beyond it in its parent's row
)
LINKS = len(COLUMNS)  # bit j: this node is joined to node j; its own bit: it exists
SHAPE = (WALKS, len(NODES), LINKS + 1)

LAYERS = 3
WIDTH = 32

_WALKING = {"EDGE_WALKS": EDGE_WALKS, "ROW_WALKS": ROW_WALKS, "WINDOW": WINDOW, "LINKS": LINKS}
SKETCH = Program.of("gcn/sketch.cu", **_WALKING)
CORPUS = Program.of("gcn/corpus.cu", **_WALKING, POLL=POLL)
CONVOLVE = Program.of("gcn/convolve.cu", LAYERS=LAYERS, WIDTH=WIDTH, LINKS=LINKS)
HOLD = Program.of("gcn/hold.cu")


def programs() -> Iterator[Program]:
    yield from (SKETCH, CORPUS, CONVOLVE, HOLD)
