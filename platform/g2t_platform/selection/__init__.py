"""Resolves the names that users give to runs into stored trials and their predictions."""
