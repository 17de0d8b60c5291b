"""RDF's own structures: lists, containers and ontology declarations."""

import re
from functools import partial

from g2t_core.data.readers.rdf.document import Document, Facts, Term, group_values, is_blank_node
from g2t_core.data.readers.rdf.namespaces import OWL, RDF, RDFS, SCHEMA, TYPE

_DECLARATION_TYPE = re.compile(rf"{OWL}(\w*Property|Ontology)|{RDF}Property|{RDFS}Datatype")
_UNINFORMATIVE_TYPES = {
    f"{OWL}Thing",
    f"{OWL}NamedIndividual",
    f"{OWL}Class",
    f"{RDFS}Class",
    f"{RDFS}Resource",
}
_CONTAINER_MEMBER = re.compile(rf"{RDF}_\d+")


def expand_collections(document: Document) -> None:
    """Replace each list, `rdf:Bag`, `rdf:Seq` and `rdf:Alt` by one fact for each member."""
    members = {
        node: values
        for node, facts in document.facts.items()
        if is_blank_node(node) and (values := _get_members(facts))
    }
    expanded: set[Term] = set()
    for subject, facts in document.facts.items():
        if subject in members:
            continue
        rewritten: Facts = {}
        for (predicate, value), line in facts.items():
            document.skipped_counts["empty values"] += value == f"{RDF}nil"
            stack = [value]
            visited = set()
            while stack:
                term = stack.pop()
                if isinstance(term, str) and term in members:
                    if term not in visited:
                        visited.add(term)
                        stack += reversed(members[term])
                elif term != f"{RDF}nil":
                    rewritten.setdefault((predicate, term), line)
            expanded.update(visited)
        document.facts[subject] = rewritten
    document.facts = {node: facts for node, facts in document.facts.items() if node not in expanded}


def exclude_declarations(document: Document) -> None:
    """Exclude property declarations, ontology headers, `sameAs` links and trivial types."""
    for subject, facts in document.facts.items():
        is_declaration = any(
            predicate == TYPE and isinstance(value, str) and _DECLARATION_TYPE.fullmatch(value)
            for predicate, value in facts
        )
        document.remove_facts(subject, _classify_type)
        document.exclude_by_default(subject, partial(_classify_fact, is_declaration))


def _classify_type(predicate: str, value: Term) -> str | None:
    """Return the skip category of an uninformative type such as `owl:Thing`, else None."""
    return "ontology declarations" if predicate == TYPE and value in _UNINFORMATIVE_TYPES else None


def _classify_fact(is_declaration: bool, predicate: str, value: Term) -> str | None:
    """Return the exclusion category of a declaration's fact or a `sameAs` link, else None."""
    if is_declaration:
        return "ontology declarations"
    return "sameAs links" if predicate in (f"{OWL}sameAs", f"{SCHEMA}sameAs") else None


def _get_members(facts: Facts) -> list[Term]:
    """Return the item and the rest of a list cell, the members of a container, or nothing."""
    values = group_values(facts)
    values.pop(TYPE, None)
    if values.keys() == {f"{RDF}first", f"{RDF}rest"}:
        return [*values[f"{RDF}first"], *values[f"{RDF}rest"]]
    if all(map(_CONTAINER_MEMBER.fullmatch, values)):
        return [member for group in values.values() for member in group]
    return []
