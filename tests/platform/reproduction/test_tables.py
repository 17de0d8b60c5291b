import csv
import json

import pytest

from g2t_core.data.catalogue import SAMPLE_DIRECTORY
from tests.platform.reproduction.fake_reproduction import (
    PAPER_ARGUMENTS,
    parse_table,
    run_fake_reproduction,
)


def select_columns(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_table_has_published_measured_and_difference_rows(storage, publish_sample):
    def get_bleu(config, split):
        # The best λ on dev is the worst on test.
        is_best = config.system == "graphwriter" or config.dgp.lambda_ == 5e-3
        if split == "dev":
            return float(is_best)
        return 13 + config.seed if is_best else 99

    publish_sample("agenda")
    outcome = run_fake_reproduction(storage, f"{PAPER_ARGUMENTS} tables=saca7", get_bleu)
    assert select_columns(parse_table(outcome.text, "Table 7"), "source", "BLEU", "METEOR") == [
        ("cited", "14.30", "18.80"),
        ("published", "14.13±0.10", "18.92±0.28"),
        ("ours", "15.50±1.29", ""),
        ("difference", "+1.37", ""),
        ("published", "15.59±0.35", "19.70±0.21"),
        ("ours", "15.50±1.29", ""),
        ("difference", "-0.09", ""),
    ]
    assert "The trials were run with metrics.names=bleu." in outcome.text
    (key,) = (key for key in storage.list_keys("reproductions") if key.endswith("scores.csv"))
    stored = list(csv.DictReader(storage.read(key).decode().splitlines()))
    assert select_columns(stored, "source", "BLEU")[1:3] == [
        ("published", "14.13"),
        ("ours", "15.5"),
    ]


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("profile=quick", "for profile paper, not quick"),
        ("eval.limit=9", "eval.limit scored a sample"),
        ("metrics.protocol=coco", "under protocol untokenized, not coco"),
        ("data=agenda:train=dev", "for the published splits of agenda"),
    ],
)
def test_incomparable_run_has_no_difference_row_and_states_the_reason(
    storage, publish_sample, override, reason
):
    publish_sample("agenda")
    arguments = f"{PAPER_ARGUMENTS} tables=saca7 system=graphwriter seeds=1 {override}"
    text = run_fake_reproduction(storage, arguments).text
    sources = {row["source"] for row in parse_table(text, "Table 7")}
    assert sources == {"cited", "published", "ours, not comparable"}
    assert reason in text


def test_measured_row_is_compared_with_the_published_row_of_its_backbone(storage, publish_sample):
    def get_bleu(config, split):
        return 60 if "t5" in config.backbone else 70

    publish_sample("pathquestions")
    arguments = f"{PAPER_ARGUMENTS} tables=bdcc4 system=finetune seeds=1"
    rows = parse_table(run_fake_reproduction(storage, arguments, get_bleu).text, "Table 4")
    assert select_columns(rows[:6], "row", "BLEU", "total (M)") == [
        ("T5", "58.95", "220"),
        ("finetune", "60.00", "9.00"),
        ("", "+1.05", "-211.00"),
        ("BART", "63.74", "140"),
        ("finetune", "70.00", "9.00"),
        ("", "+6.26", "-131.00"),
    ]
    text = run_fake_reproduction(storage, f"{arguments} system=bdcc").text
    assert list(parse_table(text, "Table 4")[4].values())[-3:] == ["+0.90", "+2.38", "+3.28"]
    other_backbone_text = run_fake_reproduction(
        storage, f"{arguments} backbone=google-t5/t5-small"
    ).text
    assert "difference" not in {
        row["source"] for row in parse_table(other_backbone_text, "Table 4")
    }


def test_dev_score_cost_and_slice_tables_have_differences(storage, publish_sample):
    publish_sample("ldc2020t02")
    arguments = f"{PAPER_ARGUMENTS} tables=saca3,saca4,saca5 system=sa_rgcn seeds=1"
    text = run_fake_reproduction(
        storage, arguments, lambda config, split: 47 if split == "dev" else 1
    ).text
    assert ("difference", "-0.20") in select_columns(parse_table(text, "Table 3"), "source", "BLEU")
    assert select_columns(parse_table(text, "Table 4")[1:4], "added (M)", "latency (s)") == [
        ("37.80", "1.49"),
        ("1.50", "0.25"),
        ("-36.30", ""),
    ]
    # The outputs are the references, and every graph is in the paper's lowest bin.
    assert select_columns(parse_table(text, "BLEU by size")[:3], "low", "middle") == [
        ("54.10", "44.89"),
        ("100.00", ""),
        ("+45.90", ""),
    ]


def test_user_data_without_a_test_split_is_reported_on_dev(storage, publish_sample):
    data_directory = publish_sample("agenda")
    (data_directory / "test.jsonl").unlink()
    text = run_fake_reproduction(
        storage, f"tables=saca7 system=graphwriter seeds=1 data={data_directory}"
    ).text
    assert select_columns(parse_table(text, "(not comparable)"), "BLEU")[2] == ("20.10",)
    assert "scored on a sample of 32 of 50 dev graphs" in text


def test_statistics_table_counts_relations_and_texts(storage, publish_sample):
    publish_sample("webnlg_v2")
    text = run_fake_reproduction(
        storage, f"{PAPER_ARGUMENTS} tables=webnlg_v2 system=bdcc seeds=1"
    ).text
    files = {
        path.stem: path.read_text("utf-8").splitlines() for path in SAMPLE_DIRECTORY.glob("*.jsonl")
    }
    records = {split: [json.loads(line) for line in lines] for split, lines in files.items()}
    relations = {
        relation
        for split_records in records.values()
        for record in split_records
        for _, relation, _ in record["triples"]
    }
    text_count = sum(len(record["texts"]) for record in records["dev"])
    assert select_columns(parse_table(text, "Table 2"), "relations", "dev") == [
        ("373", "4316"),
        (str(len(relations)), str(text_count)),
        (f"{len(relations) - 373:+}", f"{text_count - 4316:+,}"),
    ]
