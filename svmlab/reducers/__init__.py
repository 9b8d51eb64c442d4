"""Reducers: which training rows to keep."""
