"""Helpers that every layer may use: paths, progress, temporary directories and telemetry."""
