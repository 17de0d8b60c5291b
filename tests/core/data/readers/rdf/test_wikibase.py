import pytest

EXPORT = """
<https://www.wikidata.org/wiki/Special:EntityData/Q71> a schema:Dataset ; schema:about wd:Q71 ;
    schema:version 12 ; wikibase:statements 9 .
<https://fi.wikipedia.org/wiki/Oren_Malk> a schema:Article ; schema:about wd:Q71 ;
    schema:name "Oren Malk"@fi ; schema:isPartOf <https://fi.wikipedia.org/> .
<https://fi.wikipedia.org/> wikibase:wikiGroup "wikipedia" .
wd:Q71 a wikibase:Item, wdno:P40 ;
    rdfs:label "Орен Малк"@ru, "Oren Malk"@mul ; skos:prefLabel "Орен Малк"@ru, "Oren Malk"@mul ;
    schema:name "Орен Малк"@ru, "Oren Malk"@mul ; skos:altLabel "O. Malk"@en ;
    schema:description "rower"@en, "Ruderer"@de ;
    wdt:P19 wd:Q72 ; wdt:P569 "1931-04-01T00:00:00Z"^^xsd:dateTime ;
    wdt:P2048 "+1.91"^^xsd:decimal ; wdt:P214 "5512" ; wdtn:P214 <http://ids.example/5512> ;
    wdt:P22 <http://www.wikidata.org/.well-known/genid/ab12> ; wdt:P25 [] ;
    wdt:P18 <http://commons.wikimedia.org/wiki/Special:FilePath/Malk.jpg> ;
    wdt:P856 <https://rowing.example/malk> ; wdt:P373 "Oren Malk" ;
    p:P19 s:Q71-a, s:Q71-b ; p:P569 s:Q71-c ; p:P2048 s:Q71-d .
s:Q71-a a wikibase:Statement ; wikibase:rank wikibase:NormalRank ; ps:P19 wd:Q72 ; pq:P17 wd:Q74 ;
    prov:wasDerivedFrom [ a wikibase:Reference ; pr:P248 wd:Q74 ] .
s:Q71-b a wikibase:Statement ; wikibase:rank wikibase:DeprecatedRank ; ps:P19 wd:Q74 .
s:Q71-c ps:P569 "1931-04-01T00:00:00Z"^^xsd:dateTime ; psv:P569 v:a .
s:Q71-d ps:P2048 "+1.91"^^xsd:decimal ; psv:P2048 v:b .
v:a a wikibase:TimeValue ; wikibase:timePrecision "10"^^xsd:integer .
v:b a wikibase:QuantityValue ; wikibase:quantityUnit wd:Q73 .
wd:Q72 a wikibase:Item ; rdfs:label "Lowmere"@en, "Untersee"@de ; schema:description "town"@en .
wd:Q73 a wikibase:Item ; rdfs:label "metre"@en, "Meter"@de .
wd:Q74 a wikibase:Item ; rdfs:label "Highmere"@en .
wd:P19 a wikibase:Property ; rdfs:label "place of birth"@en, "Geburtsort"@de ;
    wikibase:directClaim wdt:P19 ; wikibase:claim p:P19 .
wd:P569 rdfs:label "date of birth"@en . wd:P2048 rdfs:label "height"@en .
wd:P856 rdfs:label "official website"@en .
wd:P214 rdfs:label "catalogue number"@en ; wikibase:propertyType wikibase:ExternalId .
wdt:P19 a owl:ObjectProperty . p:P19 a owl:ObjectProperty .
wdno:P19 a owl:Class ; owl:complementOf _:r . _:r a owl:Restriction ; owl:onProperty wdt:P19 .
"""


def test_entity_export_gives_one_graph(read_graphs, caplog):
    assert read_graphs(EXPORT) == [
        [
            "Oren Malk | place of birth | Lowmere",
            "Oren Malk | date of birth | 1931-04",
            "Oren Malk | height | 1.91 (metre)",
            "Oren Malk | official website | https://rowing.example/malk",
        ]
    ]
    assert len(caplog.records) == 2
    for count in ("unknown values (2)", "external identifiers (1)", "aliases (1)"):
        assert count in caplog.text


def test_language_selects_labels_units_and_texts(read_examples):
    (example,) = read_examples(EXPORT, language="de")
    assert example.texts == ("Ruderer",)
    assert example.graph.triples[0] == ("Oren Malk", "Geburtsort", "Untersee")
    assert example.graph.triples[2] == ("Oren Malk", "height", "1.91 (Meter)")


@pytest.mark.parametrize(
    "name",
    ["P19", "p19", "wdt:P19", "wd:P19", "placeOfBirth", "http://www.wikidata.org/prop/direct/P19"],
)
def test_property_is_selected_by_id_label_or_iri(read_graphs, name):
    expected = [["Oren Malk | place of birth | Lowmere"]]
    assert read_graphs(EXPORT, include_predicates=(name,)) == expected


def test_include_overrides_default_exclusions(read_graphs):
    assert read_graphs(EXPORT, include_predicates=("P214", "skos:altLabel")) == [
        ["Oren Malk | altLabel | O. Malk", "Oren Malk | catalogue number | 5512"]
    ]


def test_best_ranked_statement_replaces_missing_direct_claim(read_graphs):
    turtle = """wd:Q1 p:P1 s:a, s:b ; p:P2 s:c .
        s:a ps:P1 "old" ; wikibase:rank wikibase:NormalRank .
        s:b ps:P1 "new" ; wikibase:rank wikibase:PreferredRank .
        s:c ps:P2 "wrong" ; wikibase:rank wikibase:DeprecatedRank ."""
    assert read_graphs(turtle) == [["Q1 | P1 | new"]]


def test_truthy_dump_reports_missing_labels_units_and_precision(read_graphs, caplog):
    turtle = """wd:Q1 wdt:P1 "+1234"^^xsd:decimal ; wdt:P2 "1902-01-01T00:00:00Z"^^xsd:dateTime,
        "1902-06-05T00:00:00Z"^^xsd:dateTime, "-0043-03-15T00:00:00Z"^^xsd:dateTime ;
        wdt:P3 "Point(-3.5 40.25)"^^<http://www.opengis.net/ont/geosparql#wktLiteral> ."""
    (graph,) = read_graphs(turtle)
    tails = [triple.split(" | ")[2] for triple in graph]
    assert tails == ["1234", "1902", "1902-06-05", "0044-03-15 BC", "40.25 N, 3.5 W"]
    for message in ("4 id(s) have no label", "1 quantity value(s)", "1 date(s) on 1 January"):
        assert message in caplog.text
