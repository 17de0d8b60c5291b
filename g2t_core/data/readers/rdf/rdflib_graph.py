"""Converts an `rdflib.Graph` into a `Document`."""

from pathlib import Path

import rdflib

from g2t_core.data.readers.rdf.document import Document
from g2t_core.data.readers.rdf.sink import add_triple


def convert_rdflib_graph(graph: rdflib.Graph) -> Document:
    """Return the statements of `graph`, or of all graphs of a dataset, by sorted subject.

    rdflib iterates over subjects in an order that differs between processes. It keeps the order
    in which the predicates of one subject were added.
    """
    document = Document(Path("rdflib.Graph"))
    document.prefixes.update((prefix, str(namespace)) for prefix, namespace in graph.namespaces())
    context = None if graph.context_aware else graph
    triples_by_subject = {
        subject: [triple for triple, _ in graph.store.triples((subject, None, None), context)]
        for subject in {triple[0] for triple, _ in graph.store.triples((None, None, None), context)}
    }

    def get_sort_key(subject: rdflib.term.Node) -> tuple[bool, str]:
        """Order IRIs first, and then blank nodes by their content, as their ids are random."""
        if not isinstance(subject, rdflib.BNode):
            return False, str(subject)
        terms = (term for triple in triples_by_subject[subject] for term in triple)
        return True, " ".join(str(term) for term in terms if not isinstance(term, rdflib.BNode))

    line = 0
    for subject in sorted(triples_by_subject, key=get_sort_key):
        for triple in triples_by_subject[subject]:
            line += 1
            add_triple(document, triple, line)
    return document
