"""The papers' equations, written literally on transformers and PyTorch Geometric.

They are the baselines of the benchmarks and the oracles of the tests. They use the parameters of a
g2t model, but none of its code.
"""
