"""The contract tests for systems and metrics, which also run on plugins outside this repository."""
