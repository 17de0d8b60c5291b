import networkx
from hypothesis import given, settings
from hypothesis import strategies as st

from g2t_core.graph import Graph
from g2t_core.graph.amr import parse_amr
from g2t_core.graph.properties import GraphProperties, compute_graph_properties

NODES = st.sampled_from("abcdefghijkl")


@settings(max_examples=300)
@given(st.lists(st.tuples(NODES, NODES), min_size=1, max_size=16))
def test_knowledge_graph_properties_match_networkx(edges):
    directed = networkx.DiGraph(edges)
    directed.remove_edges_from(list(networkx.selfloop_edges(directed)))
    lengths = networkx.all_pairs_shortest_path_length(directed.to_undirected())
    graph = Graph(tuple((head, "r", tail) for head, tail in edges))
    assert compute_graph_properties(graph) == GraphProperties(
        nodes=len(directed),
        size=len(edges),
        diameter=max(max(distances.values()) for _, distances in lengths),
        reentrancies=sum(parent_count > 1 for _, parent_count in directed.in_degree),
    )


def test_amr_distinguishes_reentrancy_from_equal_concepts():
    reentrant = parse_amr("(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))")
    tree = parse_amr("(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 (b2 / boy)))")
    assert reentrant.triples == tree.triples
    assert compute_graph_properties(reentrant) == GraphProperties(
        nodes=3, size=6, diameter=3, reentrancies=1
    )
    assert compute_graph_properties(tree) == GraphProperties(
        nodes=4, size=7, diameter=6, reentrancies=0
    )


def test_single_node_amr_has_size_one_and_diameter_zero():
    graph = parse_amr("(h / hello-01)")
    assert graph.names == ("hello",)
    assert compute_graph_properties(graph) == GraphProperties(
        nodes=1, size=1, diameter=0, reentrancies=0
    )
