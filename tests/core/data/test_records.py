import json
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.records import coerce_graph, from_record, to_record
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

names = st.text(min_size=1).map(str.strip).filter(bool)
name_tuples = st.lists(names, max_size=3).map(tuple)
triples = st.lists(st.tuples(names, names, names), min_size=1, max_size=4).map(tuple)
graphs = st.builds(Graph, triples, name_tuples, names | st.just(""))


@given(graphs | st.just(coerce_graph('(a / b :op1 "" :mod a)')), name_tuples)
def test_records_round_trip(graph, texts):
    example = Example(graph, texts)
    assert from_record(json.loads(json.dumps(to_record(example)))) == example
    assert coerce_graph(graph) == graph


def test_triples_are_accepted_in_any_ordered_container():
    rows = [["Ada", "age", "36"]]
    assert (
        coerce_graph(np.array(rows)) == coerce_graph(iter(rows)) == Graph((("Ada", "age", "36"),))
    )


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "must be a list"),
        ([], "no triples"),
        (("Ada", "age", "old"), r"a triple is \(head, relation, tail\), not 'Ada'"),
        ([{"a", "b", "c"}], "a triple is"),
        ([("a", "r", float("nan"))], "a tail must be text"),
        (Graph((("a", "", "b"),)), "a relation is empty"),
        (iter(lambda: ("a", "r", "b"), None), "limit of 10,000 triples"),
        ([("a", "r", "b" * 5_000_000)], "limit of 5,000,000 characters"),
        ("Ada knows Bo", "not PENMAN"),
        ("", "not PENMAN"),
        ("(a / b) (c / d)", "brackets close before"),
    ],
    ids=range(11),
)
def test_invalid_graph_raises_user_error(value, cause):
    with pytest.raises(UserError, match=cause):
        coerce_graph(value)


@pytest.mark.parametrize("number_type", [float, np.float32, Decimal])
@pytest.mark.parametrize("text", ["Infinity", "-Infinity", "NaN"])
def test_non_finite_number_is_rejected(number_type, text):
    with pytest.raises(UserError, match="a tail must be text"):
        coerce_graph([("a", "r", number_type(text))])
