import datetime
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted_errors import CASES
from g2t_core.checking.findings import Findings
from g2t_core.checking.rules import check_rules
from g2t_core.graph import Graph
from g2t_core.graph.amr import parse_amr
from g2t_core.graph.templates import write_template_text
from g2t_platform.datasets.loading import load_corpus

CLEAN = Findings(1.0)


def check_value(tail, words, relation="feature"):
    return check_rules(Graph((("Ada Lund", relation, tail),)), f"Ada Lund has {words}.")


def list_omitted_relations(attributes, text):
    graph = Graph(tuple(("Lumo 13", relation, tail) for relation, tail in attributes.items()))
    return [relation for _, relation, _ in check_rules(graph, text).omitted_facts]


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        ("Łódź", "lodz"),
        ("1982-07-03", "July 3rd, 1982"),
        ("1982-07-03", "3.7.1982"),
        ("1982-07-03", "the third of July in 1982"),
        ("27-Aug-21", "August 27, 2021"),
        ("January 2009", "Jan. 2009"),
        ("17000.0 (kilometres)", "17,000 km"),
        ("2.0 (gramPerCubicCentimetres)", "2 g/cm3"),
        ("486.2 (square kilometres)", "486.2 km²"),
        ("16.37", "16 . 37"),
        ("0.5", ".5 km2"),
        ("3", "three"),
        ("205", "two hundred and five"),
        ("1009 g", "1.009 kg"),
        ("40 mg", "40 milligrams per day"),
        ("5 years", "a five-year warranty"),
        ("16 GB", "16gb"),
        ("72 Nm", "72 newton metres"),
        ('13.6"', "13.6 inches"),
        ("-5 °C", "minus 5 degrees Celsius"),
        ("-4.5%", "−4.5 percent"),
        ("≤ 5 mg", "at most 5 mg"),
        ("$6.8 billion", "6,800,000,000 US dollars"),
        ("2,500,000 GBP", "£2.5m"),
        ("110 million (dollars)", "$110 million"),
        ("United States", "the U.S.A."),
        ("United States", "American roots"),
        ("Italy", "Italian roots"),
        ("France", "French roots"),
        ("Egg", "eggs"),
        ("Monarch (band)", "Monarch"),
        ("A.C. Milan", "AC Milan"),
        ("leeks, sour cream", "sour cream and leeks"),
        ("A", "grade A"),
        ("東京", "在東京的家"),
    ],
)
def test_paraphrase_is_not_flagged(tail, words):
    assert check_value(tail, words) == CLEAN


@pytest.mark.parametrize(
    ("tail", "wrong_value"),
    [
        ("16.37", "37"),
        ("120", "12"),
        ("40 mg", "40 g"),
        ("5 mW", "5 MW"),
        ("-5 °C", "5 °C"),
        ("-5 °C", "-5 °F"),
        ("4.5%", "-4.5%"),
        ("$93.99", "€93.99"),
        ("26.74 USD", "26.74 Canadian dollars"),
        ("$6.8 billion", "$6.8 million"),
        ("$6.8", "$6.8 billion"),
        ("5", "seven"),
        ("2021-03-08", "3 August 2021"),
        ("2021-03-08", "2021-08-03"),
        ("03/08/2021", "08/03/2021"),
        ("256 GB SSD", "256 TB"),
    ],
)
def test_changed_value_is_both_omitted_and_unsupported(tail, wrong_value):
    findings = check_value(tail, wrong_value)
    assert (findings.omitted_values, findings.unsupported_values) == ((tail,), (wrong_value,))
    assert findings.score == 0


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        ("2.9 kg", "2.9"),
        ("2021-08-27", "August 2021"),
        ("≤ 5", "at least 5"),
        ("Ian", "an Italian"),
        ("Austria", "Australia"),
        ("Ingrid Solheim", "Ingrid"),
        ("leeks, dill, sorrel, rye flour, lovage", "leeks, dill, rye flour and lovage"),
        ("Red, Blue", "Red"),
        ("FL-00532-B", "FL-532-B"),
        ("FL-00532-B", "FL-00532-X"),
        ("1920x1080", "1080x1920"),
        ("A", "a grade"),
        ("A+", "grade A"),
    ],
)
def test_incomplete_value_is_omitted(tail, words):
    findings = check_value(tail, words)
    assert (findings.omitted_values, findings.unsupported_values) == ((tail,), ())


@pytest.mark.parametrize(
    ("relation", "words", "is_clean"),
    [
        ("weight_kg", "a weight of 0.8", True),
        ("weight_kg", "0.8 kilograms", True),
        ("weight (kg)", "0.8 g", False),
        ("price USD", "€0.8", False),
        ("price", "$0.8", True),
    ],
)
def test_relation_can_give_the_unit(relation, words, is_clean):
    assert check_value("0.8", words, relation).is_clean == is_clean


@pytest.mark.parametrize(
    ("attributes", "text", "expected_relations"),
    [
        ({"city": "Oslo", "hub": "Oslo Airport"}, "Lumo 13 is at Oslo Airport.", ["city"]),
        ({"city": "Oslo", "hub": "Oslo Airport"}, "Lumo 13 is in Oslo.", ["hub"]),
        ({"ports": "13"}, "Lumo 13 has ports.", ["ports"]),
        ({"rating": "5", "warranty": "5 years"}, "Lumo 13 lasts 5 years.", ["rating"]),
        ({"award": "2021", "launch": "2021-08-27"}, "Lumo 13 is of 27 August 2021.", ["award"]),
        ({"width": "55 cm", "depth": "55 cm"}, "Lumo 13 is 55 cm deep.", ["width"]),
        ({"width": "55 cm", "depth": "55 cm"}, "The width and depth of Lumo 13 are 55 cm.", []),
        ({"width": "55 cm", "depth": "55 cm"}, "Lumo 13 measures 55 cm by 55 cm.", []),
        ({"width": "5 cm", "depth": "7 cm"}, "Lumo 13 is 5 cm wide and has a depth of 7 cm.", []),
        (
            {"width": "5 cm", "depth": "7 cm"},
            "Lumo 13 is 7 cm wide and has a depth of 5 cm.",
            ["width", "depth"],
        ),
        (
            {"maker": "Brask", "distributor": "Tell"},
            "Lumo 13 is made by Tell and distributed by Brask.",
            ["maker"],
        ),
        ({"maker": "Brask"}, "Lumo 13 isn't made by Brask.", ["maker"]),
        ({"contraindication": "rain"}, "Lumo 13 must not be used in rain.", []),
        ({"fan": "false", "hasWebcam": "true"}, "Lumo 13 has a webcam but no fan.", []),
        ({"fan": "false", "webcam": "yes"}, "Lumo 13 has a fan and a webcam.", ["fan"]),
        ({"fan": "false", "webcam": "yes"}, "Lumo 13 doesn't have a fan or webcam.", ["webcam"]),
        ({"fan": "false", "webcam": "yes"}, "The fan of Lumo 13 is false.", ["webcam"]),
    ],
)
def test_each_fact_needs_its_own_statement(attributes, text, expected_relations):
    assert list_omitted_relations(attributes, text) == expected_relations


def test_value_of_two_heads_must_be_stated_for_both():
    graph = Graph((("Ada", "home", "Oslo"), ("Bo", "home", "Oslo")))
    assert check_rules(graph, "Ada and Bo live in Oslo.") == CLEAN
    assert check_rules(graph, "Ada sings. Bo lives in Oslo.").omitted_facts == graph.triples[:1]


def test_date_can_be_assembled_from_separate_values():
    attributes = {"day": "5", "month": "March", "year": "1987"}
    graph = Graph(tuple(("Ada", relation, tail) for relation, tail in attributes.items()))
    assert check_rules(graph, "Ada began on 5 March 1987.") == CLEAN


def test_empty_text_omits_everything():
    graph = Graph((("Ada", "home", "Oslo"),), entities=("Bo",))
    assert check_rules(graph, "") == Findings(0.0, graph.triples, ("Ada", "Oslo", "Bo"))


def test_amr_text_must_mention_only_names():
    graph = parse_amr('(o / obligate-01 :ARG1 (p / person :name (n / name :op1 "Ada") :age 7))')
    assert check_rules(graph, "Ada, 7, must.") == CLEAN
    assert check_rules(graph, "She, 8, must.") == Findings(0.0, (), ("Ada",), ("8",))


@pytest.mark.parametrize("case", CASES)
def test_rules_find_the_planted_errors_except_invented_claims(case):
    assert check_rules(case.graph, case.text) == CLEAN
    for kind, text in case.plant_errors().items():
        assert check_rules(case.graph, text).is_clean == (kind == "invented claim"), kind


@given(
    st.dates(datetime.date(1000, 1, 1)),
    st.dates(datetime.date(1000, 1, 1)),
    st.sampled_from(["%d %B %Y", "%b %d, %Y", "%Y/%m/%d"]),
)
def test_date_is_stated_only_by_an_equal_date(date, other_date, date_format):
    assert check_value(date.isoformat(), date.strftime(date_format)) == CLEAN
    findings = check_value(date.isoformat(), other_date.strftime(date_format))
    assert findings.is_clean == (date == other_date)


FRAGMENT_LIST = "Oslo A in May 5 -5 007 1,200 2021-03-08 kg m $ % million two ( ) , . - 東"
FRAGMENTS = st.sampled_from(FRAGMENT_LIST.split())
VALUES = st.lists(FRAGMENTS, min_size=1, max_size=4).map(" ".join) | st.sampled_from(["true", "No"])
RELATIONS = st.sampled_from(["width", "max width", "weight_kg", "born in", "is part of", "fan"])


@given(st.lists(st.tuples(st.sampled_from(["Ada", "Kettle 5"]), RELATIONS, VALUES), max_size=4))
def test_template_text_is_clean(triples):
    graph = Graph(tuple(triples))
    assert check_rules(graph, write_template_text(graph)) == CLEAN


@given(st.text(min_size=1) | VALUES, st.text() | VALUES)
def test_score_is_1_exactly_for_a_clean_text(tail, words):
    findings = check_value(tail, words)
    assert 0 <= findings.score <= 1
    assert findings.is_clean == (findings.score == 1)


def count_calls(fact_count):
    """Return the number of function calls that checking a graph of `fact_count` facts takes."""
    tails = (
        f"{index % 7} kg" if index % 2 else f"Grey Part {index}" for index in range(fact_count)
    )
    triples = [(f"Box {row // 4}", f"slot {row}", tail) for row, tail in enumerate(tails)]
    text = write_template_text(Graph(tuple(triples[::3]))).replace("Grey Part", "the part, grey,")
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        check_rules(Graph(tuple(triples)), text)
    finally:
        sys.setprofile(None)
    return len(calls)


def test_work_grows_linearly_with_the_graph():
    count_calls(10)  # Loads the libraries.
    assert count_calls(1000) < 20 * count_calls(100)  # The smaller one hits more caches.


def test_few_webnlg_references_are_flagged(real_data):
    examples = load_corpus("webnlg_v2", ["dev"], download=False).get_split("dev")[::4]
    flags = [not check_rules(each.graph, text).is_clean for each in examples for text in each.texts]
    assert sum(flags) < 0.2 * len(flags)
