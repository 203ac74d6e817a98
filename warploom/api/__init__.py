"""What users call: `fit_topics`, `count_triangles`, `load`, `LDA` and the NetworkX backend."""
