"""The terminal shows what affects a score: overlap with train, truncation and early stopping."""

import json
from pathlib import Path

import pytest

from g2t_platform.datasets.loading import load_corpus


def write_examples(path, graphs):
    records = (json.dumps({"triples": triples, "text": "Ada is a pilot."}) for triples in graphs)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("\n".join(records))


def test_every_command_reports_the_same_overlap(g2t, tiny, storage):
    train = [[[f"P{n}", "birthPlace", "Ur"], [f"P{n}", "job", "pilot"]] for n in range(4)]
    reordered = train[0][::-1]
    respelled = [["p1", "birth place", "Ur"], train[1][1]]
    write_examples("splits/train.jsonl", train)
    write_examples("splits/dev.jsonl", [train[2], train[3][:1]])
    write_examples("splits/test.jsonl", [reordered, respelled, [["Bo", "job", "pilot"]]])
    Path("texts.txt").write_text("a\nb\nc\n")

    assert json.loads(g2t("data", "stats", "splits", "--json").out)["test"]["graphs_in_train"] == 2
    table = g2t("train", *tiny, "data=splits").out
    assert "also in train 2 of 3" in table
    assert "Dev graphs also in train: 1 of 2" in table
    for command in (["score", "texts.txt"], ["compare", "texts.txt", "texts.txt"]):
        output = g2t(*command, "--data", "splits", "--metrics", "bleu").out
        assert "2 of 3 graphs are also in train" in output
    assert not g2t("report", "train").error
    (slices,) = Path(storage.root).glob("reports/*/by_unseen_graph.csv")
    assert slices.read_text().splitlines()[1].startswith("(graphs),2,1,")


def test_spellings_of_a_relation_stay_in_one_split():
    relations = ["birthPlace", "birth place", "BIRTH_PLACE"]
    write_examples("all.jsonl", [[[f"P{n}", name, "Ur"]] for n in range(20) for name in relations])
    splits = load_corpus("all.jsonl").splits.values()
    assert [len({example.graph.names for example in split}) for split in splits] == [16, 2, 2]


def test_truncated_outputs_and_early_stopping_are_reported(g2t, tiny):
    early_stopping_keys = ["train.lr=1e-12", "train.eval_every=1", "train.patience=1"]
    table = g2t("train", *tiny, *early_stopping_keys, "decode.min_tokens=8", "output=model").out
    assert "Truncated: outputs at decode.max_tokens, 4 of 4 in dev, 4 of 4 in test." in table
    assert "Stopped early by train.patience: seed 1 at step 2 of 4, keeping step 2." in table
    write_examples("new.jsonl", [[["Ada", "job", "pilot"]]])
    assert "for 1 graph(s), first for graph 1" in g2t("generate", "model", "new.jsonl", "--raw").err


def test_faithful_decoding_is_noted_and_reuses_the_model(g2t, tiny, storage):
    assert "decode.faithful" not in g2t("train", *tiny).out
    table = g2t("train", *tiny, "decode.faithful=true").out
    assert "unlike the papers: template sentences state 100.0% of the facts in dev" in table
    assert sum(key.endswith("model.json") for key in storage.list_keys("models")) == 1


@pytest.mark.parametrize("keys", [["train.lr=1e38", "eval.limit=0"], ["train.lr=1e8"]])
@pytest.mark.parametrize("system", ["finetune", "saca_dgp"])
def test_divergence_in_the_last_step_stores_no_model(g2t, tiny, storage, system, keys):
    error = g2t("train", *tiny, f"system={system}", "train.max_steps=1", *keys).error
    assert "lower train.lr" in error
    assert not storage.list_keys("trials")


def test_generate_defaults_to_the_read_settings_of_training(g2t, tiny):
    write_examples("all.jsonl", [[[f"P{n}", "job", "x"], ["Bo", "code", "y"]] for n in range(9)])
    keys = ["data=all.jsonl", "read.exclude_predicates=code", "output=model"]
    assert not g2t("train", *tiny, *keys).error
    command = ("generate", "model", "all.jsonl", "--raw", "--check")
    assert "'P0'" in g2t(*command).err
    assert "'Bo'" not in g2t(*command).err
    assert "'Bo'" in g2t(*command, "--exclude-predicates=").err
