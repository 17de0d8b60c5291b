"""Runs one trial, records its provenance, and copies its model to an output directory."""
