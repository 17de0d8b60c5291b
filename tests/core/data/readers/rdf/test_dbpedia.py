EXPORT = """
dbr:Lowmere_Cup dbo:wikiPageWikiLink dbr:Oren_Malk ; dbo:champion dbr:Oren_Malk .
dbr:Malk dbo:wikiPageRedirects dbr:Oren_Malk .
<http://en.wikipedia.org/wiki/Oren_Malk> foaf:primaryTopic dbr:Oren_Malk .
dbr:Oren_Malk a owl:Thing, dbo:Rower, foaf:Person, wd:Q5, <http://dbpedia.org/class/yago/Oar1> ;
    rdfs:label "Oren Malk"@en, "Орен Малк"@ru ; foaf:name "Oren Malk"@en ;
    dbo:abstract "Oren Malk rows."@en, "Oren Malk rudert."@de ;
    dbo:wikiPageID 5 ; dbp:wikiPageUsesTemplate dbr:Infobox ; dbp:imageSize 200 ;
    dbo:wikiPageExternalLink <http://rowing.example/malk> ; owl:sameAs wd:Q71 ;
    prov:wasDerivedFrom <http://en.wikipedia.org/wiki/Oren_Malk?oldid=1> ;
    dct:subject <http://dbpedia.org/resource/Category:Rowers> ;
    dbp:birthPlace "Lowmere, Veldora"@en ; dbo:birthPlace dbr:Lowmere ; dbo:height 1.91 ;
    <http://dbpedia.org/ontology/Person/height> "191.0"^^<http://dbpedia.org/datatype/centimetre> ;
    dbp:club <http://dbpedia.org/resource/Oar/Blade_R.C.> ; dbo:license dbr:Open_Water ;
    foaf:homepage <http://rowing.example/oren_malk> .
"""


def test_resource_export_gives_one_graph(read_graphs, caplog):
    assert read_graphs(EXPORT) == [
        [
            "Oren Malk | type | Rower",
            "Oren Malk | birthPlace | Lowmere",
            "Oren Malk | height | 191.0 (centimetre)",
            "Oren Malk | club | Oar/Blade R.C.",
            "Oren Malk | license | Open Water",
            "Oren Malk | homepage | http://rowing.example/oren_malk",
        ]
    ]
    assert "inbound links (4)" in caplog.text and "duplicates (2)" in caplog.text


def test_prefixed_name_selects_one_namespace(read_graphs):
    assert read_graphs(EXPORT, include_predicates=("dbp:birthPlace", "champion")) == [
        ["Lowmere Cup | champion | Oren Malk"],
        ["Oren Malk | birthPlace | Lowmere, Veldora"],
    ]


def test_link_to_a_labelled_resource_is_a_fact(read_graphs, caplog):
    turtle = 'dbr:A dbo:country dbr:B . dbr:B rdfs:label "Bee" .'
    assert read_graphs(turtle) == [["A | country | Bee"]]
    assert not caplog.records
