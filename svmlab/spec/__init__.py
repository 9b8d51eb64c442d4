"""The config schema and the catalogue of methods."""
