"""Readers, bundled data sets and preprocessing."""
