"""`Graph` and `Example`: the output of every reader and the input of every model."""

from dataclasses import dataclass, field

Triple = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Graph:
    """A graph of (head, relation, tail) triples in input order, with repeats and self loops.

    >>> Graph((("Ada", "born in", "Oslo"),), entities=("Bergen",)).names
    ('Ada', 'Oslo', 'Bergen')
    """

    triples: tuple[Triple, ...]
    entities: tuple[str, ...] = ()
    """Entities that are listed separately, and need not occur in any triple."""
    title: str = ""
    amr: str = ""
    """An AMR in PENMAN notation. Unlike `triples`, it distinguishes nodes of equal concept."""

    @property
    def names(self) -> tuple[str, ...]:
        """The distinct entity names, in order of first mention."""
        triple_entities = (name for head, _, tail in self.triples for name in (head, tail))
        return tuple(dict.fromkeys((*triple_entities, *self.entities)))

    @property
    def isolated_entities(self) -> tuple[str, ...]:
        """The distinct entities that are in no triple."""
        return self.names[len(Graph(self.triples).names) :]


@dataclass(frozen=True, slots=True)
class Example:
    """A graph with zero or more reference texts."""

    graph: Graph
    texts: tuple[str, ...] = ()
    id: str | None = field(default=None, compare=False)
    """The identifier in the input, as written. It need not be unique, and is in no fingerprint."""
