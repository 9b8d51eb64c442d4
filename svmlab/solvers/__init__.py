"""Optimisers: arrays in, result out."""
