"""Compares faithful generation with plain beam search, for a trained model."""
