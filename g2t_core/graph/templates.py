"""States facts in template sentences, which copy every value as the graph writes it."""

from g2t_core.graph.graph import Graph, Triple
from g2t_core.graph.levi import split_relation_words

_AUXILIARY_VERBS = {"is", "are", "was", "were", "has", "have", "had", "can"}
_PREPOSITIONS = {"as", "at", "by", "for", "from", "in", "of", "on", "to", "with"}


def write_template_text(graph: Graph, language: str | None = None) -> str:
    """Return one sentence for each distinct triple and each isolated entity of `graph`.

    Args:
        language: A language tag. None is English. Another language gets no English words.

    >>> write_template_text(Graph((("Ada", "birthYear", "1970"), ("Ada", "born in", "Oslo"))))
    'The birth year of Ada is 1970. Ada is born in Oslo.'
    >>> write_template_text(Graph((("Ada", "Beruf", "Pilotin"),), ("Ada", "Oslo")), "de")
    'Ada, Beruf: Pilotin. Oslo.'
    """
    is_english = (language or "en").lower().partition("-")[0] == "en"
    clauses = [_write_clause(triple, is_english) for triple in dict.fromkeys(graph.triples)]
    clauses += graph.isolated_entities
    return " ".join(" ".join(clause.split()).removesuffix(".") + "." for clause in clauses)


def _write_clause(triple: Triple, is_english: bool) -> str:
    """Return `triple` as a clause whose form suits a noun or a verb phrase as the relation."""
    head, relation, tail = triple
    if not is_english:
        return f"{head}, {relation}: {tail}"
    relation = split_relation_words(relation)
    words = relation.lower().split() or [""]
    if words[0] in _AUXILIARY_VERBS:
        return f"{head} {relation} {tail}"
    if words[-1] in _PREPOSITIONS:
        is_finite_verb = words[0].endswith("s")  # As in "belongs to".
        return f"{head} {'' if is_finite_verb else 'is '}{relation} {tail}"
    return f"The {relation} of {head} is {tail}"
