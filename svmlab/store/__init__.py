"""Records and model files."""
