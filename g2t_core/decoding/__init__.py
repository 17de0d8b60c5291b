"""The beam search that all systems share, and the `Generator` that users call."""
