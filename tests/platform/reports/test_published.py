from dataclasses import replace

import pytest

from g2t_core.data.catalogue import DATASETS, Dataset, SplitSpec
from g2t_core.data.corpus import Corpus
from g2t_core.metrics import PROTOCOLS
from g2t_core.models.systems import SYSTEMS
from g2t_platform import datasets
from g2t_platform.reports.published import load_published_tables
from g2t_platform.reports.report import build_report
from g2t_platform.results.evaluation_split import load_evaluation_split, store_evaluation_splits
from tests.support.fake_sweeps import add_row, build_chain_corpus, drop_random_words, save_sweep


def get_published_mean(paper, number, data, system, column, kind="scores"):
    (table,) = (
        table
        for table in load_published_tables()
        if (table.paper, table.number, table.data, table.kind) == (paper, number, data, kind)
    )
    (row,) = (row for row in table.list_system_rows(system) if not row.is_cited)
    return row.values[column].mean


def test_published_tables_use_known_datasets_protocols_and_systems():
    tables = {(table.paper, table.number) for table in load_published_tables()}
    assert tables == {*(("saca", n) for n in range(2, 8)), *(("bdcc", n) for n in range(2, 5))}
    for table in load_published_tables():
        assert table.protocol == DATASETS[table.data].protocol in PROTOCOLS
        assert {row.system for row in table.rows} <= {None, *SYSTEMS}
        if table.bin_sizes and (table.number, table.kind) != (6, "diameter"):
            assert sum(table.bin_sizes) == DATASETS[table.data].splits[table.split].graph_count


def test_published_values_match_the_claims_in_the_papers_text():
    def compute_gain(number, data, column, kind="scores"):
        score = get_published_mean("saca", number, data, "saca_dgp", column, kind)
        baseline = get_published_mean("saca", number, data, "sa_rgcn", column, kind)
        return round(score - baseline, 2)

    assert compute_gain(2, "ldc2020t02", "meteor") == 1.01
    assert compute_gain(2, "ldc2020t02", "m") == 0.38
    assert compute_gain(5, "ldc2020t02", "high", "reentrancies") == 1.23
    assert compute_gain(6, "ent_desc", "high", "diameter") == 0.72
    assert get_published_mean("bdcc", 3, "webnlg_v2", "bdcc", "bleu") == 66.58
    assert get_published_mean("bdcc", 4, "pathquestions", "bdcc", "meteor") == 49.63


@pytest.fixture
def ldc_corpus(monkeypatch):
    """A small corpus that is identified as LDC2020T02, which is matched by split sizes only."""
    corpus = build_chain_corpus(name="ldc2020t02")
    splits = {name: SplitSpec((), len(examples)) for name, examples in corpus.splits.items()}
    monkeypatch.setitem(DATASETS, "ldc2020t02", Dataset("", "", splits))
    return corpus


def add_saca_row(storage, corpus, limit=None, **options):
    outputs = drop_random_words(corpus.get_split("test")[:limit], 0.2, 0)
    return add_row(storage, corpus, "saca_dgp", [outputs], limit, **options)


def test_published_rows_follow_the_measured_row_and_name_their_source(report, storage, ldc_corpus):
    sweep_report = report(add_saca_row(storage, ldc_corpus))
    measured, published, *others = sweep_report.read_rows("published_saca_2")
    assert (measured["source"], measured["backbone"], measured["profile"]) == (
        "this sweep",
        "tiny",
        "quick",
    )
    assert measured["BLEU"] == sweep_report.read_rows("results")[0]["BLEU"]
    assert (published["source"], published["profile"]) == ("SACA paper, Table 2", "")
    assert (published["BLEU"], published["BLEU sd"]) == ("48.78", "0.08")
    assert (others[0]["source"], others[0]["seeds"]) == ("cited in the SACA paper, Table 2", "")
    assert sweep_report.read_rows("published_saca_3")[0]["scored on"] == "all 4 dev graphs"
    assert sweep_report.read_rows("cost")[1]["added (M)"] == "41.31"
    counts, _, paper, _ = sweep_report.read_rows("by_size")
    assert (counts["size 1–30"], paper["size 1–30"], paper["size >60"]) == ("60", "54.55", "46.72")
    assert "48.78" not in sweep_report.read_text("results.tex")


def test_comparison_table_includes_bertscore(report, storage, ldc_corpus):
    scores = {"bleu": 40.0, "bertscore_p": 91.0, "bertscore_r": 92.0, "bertscore_f1": 93.0}
    sweep_report = report(add_saca_row(storage, ldc_corpus, scores={"dev": scores, "test": scores}))
    measured, published, *_ = sweep_report.read_rows("published_saca_2")
    assert (measured["BERTScore F1"], published["BERTScore F1"]) == ("93.0", "96.62")


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"limit": 3}, "eval.limit scored a sample"), ({"protocol": "coco"}, "sacrebleu, not coco")],
)
def test_published_values_are_omitted_for_a_sample_or_another_protocol(
    report, storage, ldc_corpus, options, reason
):
    sweep_report = report(add_saca_row(storage, ldc_corpus, **options))
    assert reason in sweep_report.printed
    for text in (sweep_report.read_text("report.md"), sweep_report.read_text("report.html")):
        assert not any(number in text for number in ("48.78", "47.85", "41.31", "54.55"))


def test_published_values_are_omitted_for_other_data_with_the_same_name(
    report, storage, ldc_corpus
):
    other = replace(ldc_corpus, splits={**ldc_corpus.splits, "train": ldc_corpus.get_split("dev")})
    assert "SACA paper" not in report(add_saca_row(storage, other)).read_text("report.md")


def test_real_dataset_is_identified_by_content(real_data, storage):
    corpus = datasets.load_corpus("pathquestions")
    swapped = Corpus(corpus.name, {**corpus.splits, "test": corpus.get_split("dev")})
    store_evaluation_splits(storage, [corpus, swapped])
    evaluation_split = load_evaluation_split(storage, corpus.fingerprint, "test")
    assert (evaluation_split.dataset, sum(evaluation_split.traits["unseen_graph"])) == (
        "pathquestions",
        89,
    )
    assert evaluation_split.examples == list(corpus.get_split("test"))
    assert load_evaluation_split(storage, swapped.fingerprint, "test").dataset is None


def test_published_values_are_omitted_for_another_test_set_of_equal_size(storage, ldc_corpus):
    sweep = save_sweep(storage, [add_saca_row(storage, ldc_corpus)])
    (trial,) = sweep.results.values()
    trial.config["eval"] = {"data": "perturbed.jsonl"}
    (section,) = build_report(storage, sweep).sections
    assert not section.published
    assert "eval.data replaced it" in section.results.notes[-1]
