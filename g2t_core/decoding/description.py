"""`Description`: a generated text, with what is known about its faithfulness."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from g2t_core.checking.findings import Findings
from g2t_core.graph import Graph, Triple


class TextChecker(Protocol):
    """Checks texts against their graphs, as `EntailmentChecker` does."""

    def check_texts(self, graphs: Sequence[Graph], texts: Sequence[str]) -> list[Findings]:
        """Return the findings for each graph and its text."""


@dataclass(frozen=True)
class Description:
    """The text of one graph."""

    text: str
    findings: Findings | None
    """The result of checking `text` against its graph. None if it was not checked."""
    template_facts: tuple[Triple, ...]
    """The triples that a template sentence states, because no text of the model did."""
    is_truncated: bool
    """Whether a search stopped at `decode.max_tokens` before its text ended."""
