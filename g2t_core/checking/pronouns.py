"""Replaces the pronoun that opens a sentence, because the entailment model cannot resolve it."""

import re

from g2t_core.checking.graph_index import index_graph
from g2t_core.checking.mentions import TextIndex
from g2t_core.checking.words import split_sentences
from g2t_core.graph import Graph

_PRONOUN = re.compile(r"(?:it|he|she|(its|his|her))(?= )", re.IGNORECASE)


def resolve_pronouns(graph: Graph, text: str) -> dict[str, str]:
    """Return each normalised sentence of `text`, with a version that names its subject.

    A pronoun stands for the first head in the latest sentence that opened without one.

    >>> graph = Graph((("Ada", "home", "Oslo"), ("Oslo", "country", "Norway")))
    >>> list(resolve_pronouns(graph, "Ada lives in Oslo. Her city is in Norway.").values())
    ['Ada lives in Oslo.', "Ada's city is in Norway."]
    """
    text_index = TextIndex(index_graph(graph), text)
    mentions = sorted(
        (mention.start, name)
        for name, phrases in text_index.graph.entities.items()
        for mention in text_index.find_mentions(phrases[0])
        if mention.end
    )
    first_heads = {text_index.sentence_indices[start]: name for start, name in reversed(mentions)}
    resolved_sentences = {}
    subject = None
    for index, sentence in enumerate(split_sentences(text_index.text)):
        if subject and (pronoun := _PRONOUN.match(sentence)):
            suffix = "'s" if pronoun[1] else ""
            resolved_sentences[sentence] = subject + suffix + sentence[pronoun.end() :]
        else:
            resolved_sentences[sentence] = sentence
            subject = first_heads.get(index, subject)
    return resolved_sentences
