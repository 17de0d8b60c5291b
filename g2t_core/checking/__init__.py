"""Checks a text against its graph, without references."""

REVISION = 1
"""Increment it with any change that alters findings. It is part of the metrics' signatures."""
DEFAULT_ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-small"
