"""A model reads new rows like the table that it was trained on."""

import json
from pathlib import Path

import pandas as pd

import g2t_core
from g2t_core.decoding.inputs import coerce_graphs
from g2t_core.graph import Graph
from tests.support.workbooks import add_sheet, build_workbook

ROWS = [[(n, "000"), f"Kettle {n}", (n + 0.5, '"$"0.00'), f"It costs ${n}.50."] for n in range(10)]


def test_options_select_the_sheet_and_the_columns(g2t):
    workbook = build_workbook([["name", "age"], ["Ada", 36]], "Staff")
    add_sheet(workbook, "Kettles", [["a", "b", "price", "c"], *ROWS[7:8]])
    workbook.save("a.xlsx")
    options = ["--sheet", "Kettles", "--id-column", "a", "--name-column", "b", "--text-column", "c"]
    assert json.loads(g2t("data", "show", "a.xlsx", *options).out) == {
        "id": "007",
        "triples": [["Kettle 7", "price", "$7.50"]],
        "texts": ["It costs $7.50."],
    }


def test_model_stores_the_columns_of_its_own_training_table(g2t, tiny, plan):
    def write_table(name_column):
        build_workbook([["sku", name_column, "price", "description"], *ROWS]).save("train.xlsx")
        return ["data=train.xlsx", f"read.name_column={name_column}"]

    def plan_model_names(name_column):
        trials = plan("dgp", "seeds=1", *write_table(name_column)).trials
        return {trial.model_name for trial in trials.values()}

    # The graphs and texts are equal, so only the columns distinguish the models.
    assert plan_model_names("name").isdisjoint(plan_model_names("Artikel"))
    assert not g2t("train", *tiny, *write_table("Artikel"), "output=model").error
    config = g2t_core.load(Path("model")).manifest.read_config
    frame = pd.DataFrame({"price": ["$2.00"], "Artikel": ["Pan"]})
    assert list(coerce_graphs(frame, config)) == [Graph((("Pan", "price", "$2.00"),))]
