"""`Findings`: the result of checking one text against its graph."""

from dataclasses import dataclass
from typing import Any

from g2t_core.graph import Triple


@dataclass(frozen=True, slots=True)
class Findings:
    """The differences between a graph and a text that describes it."""

    score: float
    """From 0 to 1. Higher is better."""
    omitted_facts: tuple[Triple, ...] = ()
    """The triples that the text does not state, or states wrongly, in the graph's order."""
    omitted_values: tuple[str, ...] = ()
    """The heads, tails and entities that the text does not mention, as the graph writes them."""
    unsupported_values: tuple[str, ...] = ()
    """The numbers, quantities and dates that the graph lacks, as the text writes them."""
    unsupported_sentences: tuple[str, ...] = ()
    """The sentences that the graph does not entail. Only the entailment model finds them."""

    @property
    def is_clean(self) -> bool:
        """Whether nothing is omitted and nothing is unsupported."""
        return not (
            self.omitted_facts
            or self.omitted_values
            or self.unsupported_values
            or self.unsupported_sentences
        )

    def to_record(self) -> dict[str, Any]:
        """Return the fields as JSON values, with `score` rounded to 4 decimals."""
        return {
            "score": round(self.score, 4),
            "omitted_facts": [list(triple) for triple in self.omitted_facts],
            "omitted_values": list(self.omitted_values),
            "unsupported_values": list(self.unsupported_values),
            "unsupported_sentences": list(self.unsupported_sentences),
        }

    def list_problems(self) -> list[str]:
        """Return one message for each finding, except a fact whose head or tail is omitted.

        >>> facts = ("Ada", "home", "Oslo"), ("Ada", "job", "pilot")
        >>> Findings(0.2, facts, ("Oslo",), ("1978",)).list_problems()
        ["omits 'Oslo'", "does not state 'Ada | job | pilot'", '1978 is not in the graph']
        """
        omitted_values = set(self.omitted_values)
        return [
            *(f"omits {value!r}" for value in self.omitted_values),
            *(
                f"does not state {' | '.join((head, relation, tail))!r}"
                for head, relation, tail in self.omitted_facts
                if omitted_values.isdisjoint((head, tail))
            ),
            *(f"{value} is not in the graph" for value in self.unsupported_values),
            *(f"the graph does not support {text!r}" for text in self.unsupported_sentences),
        ]
