"""Which training rows to keep."""
