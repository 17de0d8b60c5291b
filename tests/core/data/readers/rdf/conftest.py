import pytest

from g2t_core.data import readers
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.rdf.namespaces import PREFIXES, WIKIBASE

WIKIDATA = "http://www.wikidata.org/"
NAMESPACES = {
    **PREFIXES,
    "": "http://example.org/",
    "dbr": "http://dbpedia.org/resource/",
    "wikibase": WIKIBASE,
    "wd": f"{WIKIDATA}entity/",
    "s": f"{WIKIDATA}entity/statement/",
    "v": f"{WIKIDATA}value/",
    "p": f"{WIKIDATA}prop/",
    "wdt": f"{WIKIDATA}prop/direct/",
    "wdtn": f"{WIKIDATA}prop/direct-normalized/",
    "wdno": f"{WIKIDATA}prop/novalue/",
    "ps": f"{WIKIDATA}prop/statement/",
    "psv": f"{WIKIDATA}prop/statement/value/",
    "pq": f"{WIKIDATA}prop/qualifier/",
    "pr": f"{WIKIDATA}prop/reference/",
}
HEADER = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in NAMESPACES.items())


@pytest.fixture
def read_examples(tmp_path):
    def read_content(content, name="a.ttl", **settings):
        path = tmp_path / name
        path.write_text(HEADER + content if name == "a.ttl" else content, encoding="utf-8")
        return list(readers.read_examples(path, ReadConfig(**settings)))

    return read_content


@pytest.fixture
def read_graphs(read_examples):
    def read_content(*args, **settings):
        examples = read_examples(*args, **settings)
        return [[" | ".join(triple) for triple in example.graph.triples] for example in examples]

    return read_content
