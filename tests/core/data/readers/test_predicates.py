import json

import pytest

from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError

GRAPHS = [[["a", "birthPlace", "b"], ["a", "job", "c"]], [["d", "job", "e"]]]
FILES = {
    "a.jsonl": "\n".join(json.dumps({"triples": triples}) for triples in GRAPHS),
    "a.nt": "".join(
        "<x:{}> <x:{}> <x:{}> .\n".format(*triple) for graph in GRAPHS for triple in graph
    ),
}


@pytest.fixture(params=FILES)
def read_relations(request, tmp_path):
    def read_file(**settings):
        path = tmp_path / request.param
        path.write_text(FILES[request.param])
        examples = read_examples(path, ReadConfig(**settings))
        return [[relation for _, relation, _ in example.graph.triples] for example in examples]

    return read_file


@pytest.mark.parametrize("name", ["birthPlace", "Birth place", "BIRTH_PLACE", "x:birthPlace"])
def test_filters_ignore_case_separators_and_prefix(read_relations, name):
    assert read_relations(include_predicates=(name,)) == [["birthPlace"]]
    assert read_relations(exclude_predicates=(name,)) == [["job"], ["job"]]


def test_unmatched_name_is_a_warning(read_relations, caplog):
    assert read_relations(include_predicates=("job", "colour")) == [["job"], ["job"]]
    assert "no predicate matches 'colour';" in caplog.text


def test_removing_every_graph_is_an_error(read_relations):
    with pytest.raises(UserError, match=r"no graph remains.*no predicate matches 'colour'"):
        read_relations(include_predicates=("colour",))


def test_amr_is_not_filtered(tmp_path, caplog):
    path = tmp_path / "a.amr"
    path.write_text("(s / sleep-01 :ARG0 (k / keeper))")
    assert list(read_examples(path, ReadConfig(exclude_predicates=(":ARG0",)))) == list(
        read_examples(path)
    )
    assert "do not apply to its 1 AMR graph(s)" in caplog.text
