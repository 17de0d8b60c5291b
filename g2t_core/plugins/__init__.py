"""Loads users' systems and metrics from their own files. No module here imports torch."""
