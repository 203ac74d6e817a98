"""Rows and columns, in whatever they come: delimited text, JSON, Parquet, Arrow, xlsx."""
