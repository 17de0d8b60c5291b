"""The training loop, which is the same in a single process and in distributed workers."""
