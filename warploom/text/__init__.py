"""Turns documents into token arrays and a vocabulary."""
