"""Kernel blocks, kernel-vector products and low-rank factors."""
