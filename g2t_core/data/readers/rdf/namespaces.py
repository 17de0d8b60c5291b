"""The namespaces and predicates that several RDF modules refer to."""

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
PROV = "http://www.w3.org/ns/prov#"
FOAF = "http://xmlns.com/foaf/0.1/"
DC = "http://purl.org/dc/elements/1.1/"
DCTERMS = "http://purl.org/dc/terms/"
SCHEMA = "http://schema.org/"
DBO = "http://dbpedia.org/ontology/"
DBP = "http://dbpedia.org/property/"
WIKIBASE = "http://wikiba.se/ontology#"

PREFIXES = {
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "xsd": XSD,
    "skos": SKOS,
    "prov": PROV,
    "foaf": FOAF,
    "dct": DCTERMS,
    "dcterms": DCTERMS,
    "schema": SCHEMA,
    "dbo": DBO,
    "dbp": DBP,
}
"""Prefixes that are known without a declaration."""

TYPE = f"{RDF}type"
LABELS = (f"{RDFS}label", f"{SKOS}prefLabel")
NAMES = (f"{FOAF}name", f"{SCHEMA}name", f"{SCHEMA}headline", f"{SCHEMA}title")
"""They name a subject that has no label, and are ordinary facts otherwise."""
TEXTS = (
    f"{RDFS}comment",
    f"{DC}description",
    f"{DCTERMS}description",
    f"{DBO}abstract",
    f"{SCHEMA}description",
)
