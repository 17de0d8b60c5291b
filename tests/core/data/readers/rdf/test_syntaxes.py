import json
import socket

import pytest
import rdflib

from g2t_core.errors import UserError

TURTLE = """@prefix : <http://example.org/> . @prefix s: <http://schema.org/> .
:a s:name "Ada"@en, "Ada D"@de ; :likes ( :green_tea "jam" ) ; :home [ :city :Oslo ] ;
    :budget "2.50"^^<http://dbpedia.org/datatype/euro> ; :note "" ."""
RDF_XML = """<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [ {} ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://example.org/">
<rdf:Description rdf:about="http://example.org/a">{}</rdf:Description></rdf:RDF>"""


@pytest.mark.parametrize(
    ("syntax", "name"),
    [
        *(("json-ld", name) for name in ("b.jsonld", "b.json", "b.txt")),
        *(("xml", name) for name in ("b.rdf", "b.owl", "b.xml", "b.txt")),
        *(("turtle", name) for name in ("b.owl", "b.n3")),
        ("nt", "b.nt"),
    ],
)
def test_serializations_give_the_same_triples(read_graphs, syntax, name):
    content = rdflib.Graph().parse(data=TURTLE, format="turtle").serialize(format=syntax)
    (graph,) = read_graphs(content, name)
    assert sorted(graph) == [
        "Ada | budget | 2.50 (euro)",
        "Ada | home | home",
        "Ada | likes | green tea",
        "Ada | likes | jam",
        "home | city | Oslo",
    ]


@pytest.mark.parametrize(
    "context",
    [
        "http://schema.org/",
        "https://schema.org/docs/jsonldcontext.json",
        ["https://schema.org", {"@language": "en"}],
        {"@version": 1.1, "@import": "https://schema.org"},
        {"@vocab": "https://schema.org"},
    ],
)
def test_schema_org_context_works_offline(read_graphs, context):
    content = json.dumps({"@context": context, "name": "A", "size": 1})
    assert read_graphs(content, "a.jsonld") == [["A | size | 1"]]


def test_json_ld_arrays_and_named_graphs_keep_order_and_literals(read_graphs):
    content = """[{"@context": "https://schema.org", "@id": "g", "@graph": [
        {"@id": "z z", "r": [1.50, {"@value": "007", "@type": "xsd:integer"}]},
        {"id": "b", "r": {"@id": "z z"}}]}, {"@id": "c", "http://example.org/r": true}]"""
    expected = [["z z | r | 1.50", "z z | r | 007"], ["b | r | z z"], ["c | r | true"]]
    assert read_graphs(content, "a.json") == expected


def test_undefined_json_ld_key_is_counted(read_graphs, caplog):
    content = '{"@context": {"r": "http://example.org/r"}, "@id": "a", "r": 1, "other": 2}'
    assert read_graphs(content, "a.jsonld") == [["a | r | 1"]]
    assert "keys that @context does not define (1)" in caplog.text


def test_record_with_an_id_key_is_not_json_ld(read_graphs):
    assert read_graphs('{"@id": 1, "triples": [["a", "r", "b"]]}', "a.json") == [["a | r | b"]]


def test_rdf_xml_expands_internal_entities_and_containers(read_graphs):
    entity = '<!ENTITY xsd "http://www.w3.org/2001/XMLSchema#">'
    body = """<code rdf:datatype="&xsd;integer">007</code>
        <part><rdf:Seq><rdf:li>z</rdf:li><rdf:li>b</rdf:li></rdf:Seq></part>"""
    expected = [["a | code | 007", "a | part | z", "a | part | b"]]
    assert read_graphs(RDF_XML.format(entity, body), "a.rdf") == expected


@pytest.mark.parametrize("body", ['<size unit="kg">5</size>', "<r>5<Part/></r>", "5<r>1</r>"])
def test_rdf_xml_stray_text_is_rejected(read_graphs, body):
    with pytest.raises(UserError, match="line 4: not RDF/XML: the text '5'"):
        read_graphs(RDF_XML.format("", body), "a.rdf")


@pytest.mark.parametrize("scheme", ["http", "file"])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.jsonld", '{"@context": "ADDRESS", "r": 1}'),
        ("a.jsonld", '[{"@context": ["https://schema.org", ["ADDRESS"]], "r": 1}]'),
        ("a.jsonld", '{"@context": {"@import": "ADDRESS"}, "r": 1}'),
        ("a.jsonld", '{"@context": {"r": {"@id": "x:r", "@context": "ADDRESS"}}, "r": {"s": 1}}'),
        ("a.jsonld", '{"x:r": {"@context": "ADDRESS", "s": 1}}'),
        ("a.rdf", RDF_XML.format('<!ENTITY e SYSTEM "ADDRESS">', "<r>&e;</r>")),
        ("a.rdf", RDF_XML.format('<!ENTITY % e SYSTEM "ADDRESS"> %e;', "<r>1</r>")),
        ("a.rdf", RDF_XML.replace("[ {} ]", 'SYSTEM "ADDRESS"').format("<r>1</r>")),
    ],
    ids=["context", "list", "import", "scoped", "nested", "entity", "parameter", "dtd"],
)
def test_external_resource_is_rejected(read_graphs, tmp_path, scheme, name, template):
    local_file = tmp_path / "context.json"
    local_file.write_text('{"@context": {"@vocab": "http://example.org/"}}')
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/context"
        address = url if scheme == "http" else local_file.as_uri()
        with pytest.raises(UserError, match=r"line \d: the external .* is never opened"):
            read_graphs(template.replace("ADDRESS", address), name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_nan_and_null_are_counted_as_empty(read_graphs, caplog):
    content = '{"@context": "https://schema.org", "name": "A", "r": [NaN, null, 1]}'
    assert read_graphs(content, "a.jsonld") == [["A | r | 1"]]
    assert "empty values (2)" in caplog.text


def test_duplicate_json_ld_key_is_rejected_with_its_line(get_error_message):
    message = get_error_message("a.jsonld", '{"@context": "https://schema.org",\n"r": 1, "r": 2}')
    assert message == "a.jsonld, line 2: the key 'r' occurs twice in one object"
