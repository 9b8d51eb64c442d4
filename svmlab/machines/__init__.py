"""Formulations, multi-class and the estimators."""
