"""What is worked out from a model and a graph."""
