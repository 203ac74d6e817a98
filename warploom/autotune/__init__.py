"""Chooses kernel configs, by a GCN or by rule.

The idea is from Arikan et al. (HPEC 2025), whose three-layer GCN predicts a triangle kernel's block
size from the edge list. Ours scores the whole config, as the kernel variant matters far more.

1. Sketch. 256 subgraphs of four nodes are drawn from the CSR: a vertex u, two neighbours v and x,
   and a neighbour w of v. 192 start at evenly spread edges, and 64 at the longest rows. A node
   carries its true out-degree, its rank, and how near in memory its neighbours are. The draws are
   fixed, so a choice can be repeated. In a corpus, u and w are documents, and v and x are words.
2. Convolve. Three graph layers of width 32 (Kipf and Welling, ICLR 2017).
3. Score. The mean embeddings, the features' means and the input's sizes go through two dense
   layers, which score each config. Four such heads are averaged.
4. Learn. The loss is the choice's expected log slowdown, so that a near-tie costs almost nothing,
   plus the scores' own error.

A triangle config's time is device time, index included, and its count is checked. One that is three
times behind is timed no further. An LDA config's time is that of a sweep after 12 others, and its
topics must match those of a chain that never changed its config. Per-vertex counts, and the blocks
of a graph beyond memory, use the same network and were not timed apart.
"""
