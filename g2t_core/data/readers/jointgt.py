"""JointGT's record format, in which PathQuestions is published."""

import reprlib
from collections.abc import Mapping
from typing import Any

from g2t_core.data.records import build_graph, coerce_list, get_id, get_references
from g2t_core.errors import UserError
from g2t_core.graph import Example


def parse_record(fields: Mapping[str, Any]) -> Example:
    """Return the example in a record that has `kbs`.

    >>> fields = {"kbs": {"0": ["Ada", "Ada", [["knows", "Ada"]]]}, "text": ["Who?"]}
    >>> parse_record(fields).graph.triples
    (('Ada', 'knows', 'Ada'),)
    """
    if not isinstance(fields["kbs"], Mapping):
        raise UserError(f'"kbs" must be an object, not {reprlib.repr(fields["kbs"])}')
    triples = []
    unlinked_entities = []
    for entry in fields["kbs"].values():
        match entry:
            case [head, _, []]:
                unlinked_entities.append(head)
            case [head, _, [*links]]:
                triples += [[head, *coerce_list(link, "relation and tail")] for link in links]
            case _:
                shape = "[head, head, [[relation, tail], ...]]"
                raise UserError(f'an entry of "kbs" is {shape}, not {reprlib.repr(entry)}')
    return Example(build_graph(triples, unlinked_entities), get_references(fields), get_id(fields))
