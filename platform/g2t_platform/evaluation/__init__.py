"""Evaluates stored models under other settings."""
