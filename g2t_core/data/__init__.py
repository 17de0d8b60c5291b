"""Reads files into examples, and encodes examples as packed batches."""
