"""Tables that other programs and datasets produce: SPARQL results and E2E."""

import pytest

from g2t_core.graph import Example, Graph

BASE = "http://example.org/"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"


def test_sparql_csv_iris_are_named_after_grouping(parse_file, caplog):
    table = (
        f"s,p,o\n{BASE}town/Orle,{BASE}def#twinTown,{BASE}town/Tern_Point\n"
        f"{BASE}river/Orle,{BASE}def#length,31\n"
    )
    assert [example.graph.triples for example in parse_file("a.csv", table)] == [
        (("Orle", "twinTown", "Tern Point"),),
        (("Orle", "length", "31"),),
    ]
    assert "reading 2 row(s) as RDF" in caplog.text


def test_sparql_tsv_literals_are_decoded_in_one_language(parse_file, caplog):
    values = [
        (LABEL, '"Tern Point"@en'),
        (LABEL, '"Seeschwalbenkap"@de'),
        (f"{BASE}motto", r'"Say \"hi\"!"'),
        (f"{BASE}built", '"1871"^^<http://www.w3.org/2001/XMLSchema#gYear>'),
        (f"{BASE}height", f'"31"^^<{BASE}metre>'),
        (f"{BASE}note", '""'),
    ]
    rows = "".join(f"<{BASE}Q1>\t<{predicate}>\t{value}\n" for predicate, value in values)
    (example,) = parse_file("a.tsv", f"?subject\t?predicate\t?object\n{rows}")
    assert example.graph.triples == (
        ("Tern Point", "motto", 'Say "hi"!'),
        ("Tern Point", "built", "1871"),
        ("Tern Point", "height", "31 (metre)"),
    )
    assert "skipping 1 value(s) in de" in caplog.text
    assert "skipping 1 triple(s) with an empty literal" in caplog.text


def test_label_columns_name_iris(parse_file, caplog):
    table = f"subject,subjectLabel,predicate,object\n{BASE}Q1,Ada,{BASE}job,pilot\n"
    assert parse_file("a.csv", table) == [Example(Graph((("Ada", "job", "pilot"),)))]
    assert "ignoring" not in caplog.text


def test_url_in_an_ordinary_row_is_unchanged(parse_file, caplog):
    (example,) = parse_file("a.csv", f"head,relation,tail\nAda,homepage,{BASE}ada_v/\n")
    assert example.graph.triples == (("Ada", "homepage", f"{BASE}ada_v/"),)
    assert not caplog.text


def test_e2e_rows_with_one_mr_are_one_graph(parse_file, caplog):
    heron = '"name[The Heron], priceRange[£20, or more], near[Mill]"'
    table = f'mr,ref\n{heron},One.\n"area[centre], name[Uno]",Two.\n{heron},"Three, too."\n'
    triples = (("The Heron", "priceRange", "£20, or more"), ("The Heron", "near", "Mill"))
    assert parse_file("a.csv", table) == [
        Example(Graph(triples), ("One.", "Three, too.")),
        Example(Graph((("Uno", "area", "centre"),)), ("Two.",)),
    ]
    assert not caplog.text


def test_e2e_test_file_needs_no_references_or_names(parse_file, caplog):
    assert parse_file("a.csv", 'MR\n"food[French], area[centre]"\nname[Uno]\n') == [
        Example(Graph((("it", "food", "French"), ("it", "area", "centre")))),
        Example(Graph((), ("Uno",))),
    ]
    assert "1 mr(s) have no name" in caplog.text


@pytest.mark.parametrize("mr", ["name[Uno] centre", "name[Uno], area[centre", "", "area[]"])
def test_malformed_mr_is_rejected(get_error_message, mr):
    assert get_error_message("a.csv", f'mr,ref\n"{mr}",Text.\n').startswith("a.csv, line 2: ")


@pytest.mark.parametrize("literal", ["Shine on@en", '"""Shine on""@en"'])
@pytest.mark.parametrize("header", ["?s\t?p\t?o", '"?s"\t"?p"\t"?o"'])
def test_sparql_tsv_that_a_spreadsheet_saved_is_read(parse_file, header, literal):
    (example,) = parse_file("a.tsv", f"{header}\n<{BASE}Orle>\t<{BASE}motto>\t{literal}\n")
    assert example.graph.triples == (("Orle", "motto", "Shine on"),)
