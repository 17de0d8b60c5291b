"""Times whole sweeps on a CPU, from a cold start."""
