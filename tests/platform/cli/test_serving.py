"""Requests through MLflow's own parsing and schema enforcement, without a server or weights."""

import json
from math import inf, nan
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations
from pandas import DataFrame

import g2t_core
from g2t_core.data.records import from_record
from g2t_core.decoding.description import Description
from g2t_core.graph import Graph
from g2t_platform.exporting.server import load_pyfunc_model

VALID_RECORD = {"triples": [["Ada", "job", "pilot"]]}
FORMATS = ["inputs", "dataframe_records", "dataframe_split"]


@pytest.fixture
def post_request(monkeypatch):
    """Return a function that sends a request body. Each prediction is its graph's repr."""
    generator = SimpleNamespace(
        describe=lambda graphs, **_: [Description(repr(each), None, (), False) for each in graphs],
        manifest=SimpleNamespace(states_values=False),
    )
    monkeypatch.setattr(g2t_core, "load", lambda path, device: generator)
    model = load_pyfunc_model(Path("unused"), {})
    input_schema = model.metadata.get_input_schema()

    def send_request(body, content_type="application/json"):
        data = json.dumps(body) if isinstance(body, dict) else body
        return json.loads(invocations(data, content_type, model, input_schema).response)

    return send_request


def build_body(format_name, records):
    if format_name != "dataframe_split":
        return {format_name: records}
    columns = sorted({name for record in records for name in record})
    rows = [[record.get(name) for name in columns] for record in records]
    return {format_name: {"columns": columns, "data": rows}}


def assert_bad_request(post_request, message, *request):
    with pytest.raises(MlflowException) as raised:
        post_request(*request)
    assert raised.value.get_http_status_code() == 400
    assert message in raised.value.message


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("value", [None, nan, inf, -inf, {"a": "b"}, ["a"], ""], ids=repr)
def test_invalid_name_gives_400_with_the_input_index(post_request, format_name, value):
    for record in [
        {"triples": [[value, "job", "pilot"]]},
        {"triples": [["Ada", value, "pilot"]]},
        {"triples": [["Ada", "job", "pilot"], ["Ada", "age", value]]},
        {"triples": [{"head": "Ada", "relation": "job", "tail": value}]},
        VALID_RECORD | {"entities": ["Oslo", value]},
    ]:
        assert_bad_request(
            post_request, "inputs[1]: ", build_body(format_name, [VALID_RECORD, record])
        )


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("title", [inf, {"a": "b"}, ["a"], 1984], ids=repr)
def test_invalid_or_upcast_title_gives_400(post_request, format_name, title):
    body = build_body(format_name, [VALID_RECORD, VALID_RECORD | {"title": title}])
    assert_bad_request(post_request, "inputs[1]: ", body)


@pytest.mark.parametrize("format_name", FORMATS)
def test_valid_inputs_give_the_same_graphs_as_records_in_a_file(post_request, format_name):
    records = [
        {"triples": [["Ada", "job", "None"], ["nan", "is", "null"]], "title": "None"},
        {"triples": [["Ada", "age", 36], ["Ada", "height", 1.7], ["Ada", "flies", True]]},
        VALID_RECORD | {"entities": ["None", 7], "title": None},
        {"amr": "(g / go-02 :ARG0 (b / boy))"},
    ]
    expected = [repr(from_record(record).graph) for record in records]
    assert post_request(build_body(format_name, records)) == {"predictions": expected}


def test_single_object_is_one_input(post_request):
    expected = [repr(Graph((("Ada", "job", "pilot"),)))]
    assert post_request({"inputs": VALID_RECORD}) == {"predictions": expected}
    invalid = {"triples": [["Ada", "job", nan]]}
    for body in ({"inputs": invalid}, {"instances": invalid}):
        assert_bad_request(post_request, "inputs[0]: triples[0][2]", body)


@pytest.mark.parametrize("triples", [[["Ada", "job", nan]], ["Ada", "job", nan]])
def test_instances_list_is_rejected(post_request, triples):
    assert_bad_request(post_request, 'not "instances"', {"instances": [{"triples": triples}]})


def test_parquet_and_csv_are_validated(post_request):
    parquet = "application/vnd.apache.parquet"
    assert post_request(DataFrame([VALID_RECORD]).to_parquet(), parquet) == post_request(
        {"inputs": [VALID_RECORD]}
    )
    invalid = DataFrame([VALID_RECORD, {"triples": [["Ada", "job", None]]}])
    assert_bad_request(post_request, "inputs[1]: a tail", invalid.to_parquet(), parquet)
    assert post_request("amr\n(b / boy)\n", "text/csv") == post_request(
        {"inputs": [{"amr": "(b / boy)"}]}
    )
    assert_bad_request(post_request, "inputs[1]: ", "amr,title\n(b / boy),a\n,b\n", "text/csv")


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("input_ids", [["007", "", "NA"], [0, 2**63 - 1], [2**70, -1], [7, "7"]])
def test_response_keeps_each_id_and_its_type(post_request, format_name, input_ids):
    records = [VALID_RECORD | {"id": input_id} for input_id in input_ids]
    predictions = post_request(build_body(format_name, records))["predictions"]
    assert repr([prediction["id"] for prediction in predictions]) == repr(input_ids)
    assert {prediction["text"] for prediction in predictions} == {
        repr(from_record(VALID_RECORD).graph)
    }


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("input_id", [None, 2.5, True, ["a"], {"a": "b"}], ids=repr)
def test_missing_or_invalid_id_gives_400(post_request, format_name, input_id):
    records = [VALID_RECORD | {"id": "a"}, VALID_RECORD | {"id": input_id}]
    assert_bad_request(post_request, "inputs[1]: ", build_body(format_name, records))


def test_id_without_a_graph_gives_400(post_request):
    assert_bad_request(post_request, "no input has", {"inputs": [{"id": "a"}]})
