"""The Python objects that `generate` accepts."""

import io
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import rdflib

from g2t_core.data.readers import read_examples, resolve_columns
from g2t_core.data.readers.config import ReadConfig
from g2t_core.decoding.inputs import coerce_graphs
from g2t_core.errors import UserError
from g2t_core.graph import Graph

WIDE = "sku,name,stock,weight,colour\nK1,Kettle,3,2.0,blue\nK2,Toaster,,0.8,\n"
TRIPLES = "head,relation,tail\nAda,born in,Oslo\nOslo,area,454\nAda,age,36\n"
TURTLE = """@prefix : <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Q1 rdfs:label "Ada"@en, "Adda"@de ; :worksAs :sea_pilot ; :bornIn :Q2 ; :home [ :street "Kai" ] .
:Q2 rdfs:label "Oslo" ; :area 454 .
"""


def list_triples(inputs, **settings):
    return [graph.triples for graph in coerce_graphs(inputs, ReadConfig(**settings))]


@pytest.mark.parametrize("table", [WIDE, TRIPLES, 'mr\n"name[Uno], area[centre]"\n'])
@pytest.mark.parametrize("options", [{}, {"index_col": 0}, {"dtype_backend": "numpy_nullable"}])
def test_data_frame_is_read_like_its_file(tmp_path, table, options):
    (tmp_path / "a.csv").write_text(table)
    expected = [example.graph for example in read_examples(tmp_path / "a.csv")]
    assert list(coerce_graphs(pd.read_csv(io.StringIO(table), **options))) == expected


def test_data_frame_values_have_no_artefacts_of_their_dtypes():
    values = {
        "a": np.array([0.8], "float32"),
        "b": [0.1 + 0.2],
        "c": pd.to_datetime(["2024-03-04"]),
        "d": [True],
        "e": [4006381333931],
        "f": [pd.NaT],
        "g": pd.Categorical(["red"]),
    }
    (graph,) = coerce_graphs(pd.DataFrame({"name": ["A"], **values}))
    assert graph.names == ("A", "0.8", "0.3", "2024-03-04", "TRUE", "4006381333931", "red")


def test_data_frame_is_read_with_the_settings_of_the_model(tmp_path):
    (tmp_path / "train.csv").write_text(WIDE)
    config = ReadConfig(name_column="colour", exclude_predicates=("stock",))
    frame = pd.read_csv(io.StringIO(WIDE), nrows=1)
    (graph,) = coerce_graphs(frame, resolve_columns(tmp_path / "train.csv", config))
    assert graph.names == ("blue", "Kettle", "2")


def test_data_frame_in_a_list_is_one_graph():
    wide, triples = (pd.read_csv(io.StringIO(table)) for table in (WIDE, TRIPLES))
    assert [*map(len, list_triples([wide[:1], triples, [("A", "r", "b")]]))] == [3, 3, 1]
    with pytest.raises(UserError, match=r"graphs\[0\]: .* has 2; write generate\(frame\)"):
        list_triples([wide])


def test_invalid_data_frame_value_is_located():
    with pytest.raises(UserError, match=r"DataFrame, line 2: 'tags' must be text, not \['a'\]"):
        list_triples(pd.DataFrame({"name": ["A", "B"], "tags": ["a", ["a"]]}))


@pytest.mark.parametrize("graph_class", [rdflib.Graph, rdflib.Dataset])
def test_rdflib_graph_is_read_like_its_file(tmp_path, graph_class):
    (tmp_path / "a.ttl").write_text(TURTLE)
    ada, oslo = (example.graph.triples for example in read_examples(tmp_path / "a.ttl"))
    graph = graph_class()
    graph.parse(data=TURTLE, format="turtle")
    assert ("Ada", "bornIn", "Oslo") in ada
    assert list_triples(graph) == [ada, oslo]
    assert list_triples([graph]) == [ada + oslo]
    assert list_triples(graph, language="de")[0][0][0] == "Adda"


def test_networkx_graph_is_one_graph_of_edges_and_node_attributes(caplog):
    network = nx.MultiDiGraph()
    network.add_node(1, label="Ada", age=36, pos=(0, 1))
    network.add_edge(1, "Oslo", relation="born in", weight=2)
    network.add_edge(1, "Oslo", key="mayor of")
    network.add_node("Bergen")
    triples = (("Ada", "born in", "Oslo"), ("Ada", "mayor of", "Oslo"), ("Ada", "age", "36"))
    expected = [Graph(triples, ("Bergen",))]
    assert list(coerce_graphs(network)) == list(coerce_graphs([network])) == expected
    assert "ignoring the attribute(s) 'pos', 'weight'" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (nx.Graph([("A", "b", {"relation": "r"})]), "undirected"),
        ([nx.DiGraph([("A", "b")])], r"graphs\[0\]: the edge \('A', 'b'\) has no relation"),
        (rdflib.Graph(), "no subject has a fact"),
        (Graph((("A", "r", "b"),)), "takes a list of graphs"),
        ("(r / rain-01)", "takes a list of graphs"),
    ],
    ids=["undirected", "no relation", "empty", "single graph", "string"],
)
def test_invalid_input_is_rejected(inputs, message):
    with pytest.raises(UserError, match=message):
        list_triples(inputs)


def test_unused_libraries_are_not_imported():
    script = (
        "import sys; from g2t_core.decoding.inputs import coerce_graphs;"
        "list(coerce_graphs([[('A', 'r', 'b')]]));"
        "print({'pandas', 'networkx', 'rdflib', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
