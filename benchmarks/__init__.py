"""Benchmarks of g2t against transformers, PyTorch Geometric and CTranslate2.

See docs/performance.md.
"""
