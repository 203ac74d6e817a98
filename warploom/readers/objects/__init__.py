"""What Python callers hold, from lists to data frames, as rows."""
