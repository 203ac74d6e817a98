"""Turns users' files into Arrow batches of edges or documents, and accounts for every row."""
