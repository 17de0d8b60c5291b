"""The return type of every metric."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scores:
    """Scores by name, with the signature of the settings that produced them."""

    values: dict[str, float]
    """On a scale of 0 to 100."""
    signature: str
    """The settings and versions that the values depend on."""
