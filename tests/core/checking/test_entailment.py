import re

import pytest
import torch
from transformers import pipeline

from g2t_core.checking.entailment import EntailmentChecker
from g2t_core.checking.rules import check_rules
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.graph.amr import parse_amr
from g2t_core.metrics import MetricsConfig, check_metrics, score
from tests.support.entailment import save_tiny_classifier

GRAPH = Graph((("Ada", "home", "Oslo"), ("Ada", "job", "pilot")))
TEXT = "The home of Ada is Oslo. The job of Ada is pilot."


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return save_tiny_classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture
def overlap_checker(model_directory, monkeypatch):
    """A checker for which a premise entails a hypothesis if it has all of its words."""
    checker = EntailmentChecker(model_directory)

    def compute_log_odds(pairs):
        word_sets = ([set(re.findall(r"\w+", text)) for text in pair] for pair in pairs)
        return [20 if hypothesis <= premise else -20 for premise, hypothesis in word_sets]

    monkeypatch.setattr(checker.classifier, "compute_log_odds", compute_log_odds)
    return checker


def test_batched_log_odds_equal_those_of_the_transformers_pipeline(model_directory):
    pairs = [(TEXT, "Ada is a pilot."), ("Oslo.", "A city."), (TEXT, "Ada is a pilot.")]
    classify = pipeline("text-classification", model_directory, top_k=None, device="cpu")
    results = classify([{"text": premise, "text_pair": other} for premise, other in pairs])
    expected = [each["score"] for row in results for each in row if each["label"] == "entailment"]
    log_odds = EntailmentChecker(model_directory).classifier.compute_log_odds(pairs)
    assert torch.tensor(log_odds).sigmoid().tolist() == pytest.approx(expected, abs=1e-5)


def test_model_adds_the_facts_and_sentences_that_rules_miss(overlap_checker):
    wrong_text = "The home of Ada is Oslo. Ada met a pilot."
    assert check_rules(GRAPH, wrong_text).is_clean
    correct, wrong = overlap_checker.check_texts([GRAPH, GRAPH], [TEXT, wrong_text])
    assert correct.is_clean
    assert wrong.omitted_facts == GRAPH.triples[1:]
    assert wrong.unsupported_sentences == ("Ada met a pilot.",)
    assert 0 < wrong.score < correct.score <= 1


def test_end_of_a_long_text_and_a_large_graph_is_read(overlap_checker):
    graph = Graph(tuple(("Ada", "code", str(index)) for index in range(300)))
    text = " ".join(f"The code of Ada is {index}." for index in range(299))
    (findings,) = overlap_checker.check_texts([graph], [f"{text} Ada sings 299."])
    assert findings.unsupported_sentences == ("Ada sings 299.",)
    assert set(findings.omitted_facts) <= {graph.triples[-1]}


def test_end_of_a_long_sentence_is_read(overlap_checker):
    text = f"{TEXT[:-1]} {'of ' * 500}dragons."
    (findings,) = overlap_checker.check_texts([GRAPH], [text])
    assert [sentence[-8:] for sentence in findings.unsupported_sentences] == ["dragons."]


def test_no_pair_exceeds_the_input_length_of_the_model(model_directory):
    value = " ".join(f"wörd{index}" for index in range(300))
    graph = Graph((("Ada", "motto", value),))
    (evidence,) = EntailmentChecker(model_directory).iter_evidence([(graph, f"Ada says {value}")])
    assert list(evidence.fact_log_odds) == list(graph.triples)


def test_amr_and_empty_text_are_checked_by_rules_alone(model_directory):
    graphs, texts = [parse_amr("(s / sing-01 :ARG0 (b / boy))"), GRAPH], ["A boy sings.", " "]
    findings = EntailmentChecker(model_directory).check_texts(graphs, texts)
    assert findings == list(map(check_rules, graphs, texts))


def test_metrics_average_the_findings(model_directory):
    examples, texts = [Example(GRAPH, (TEXT,))] * 2, [TEXT, "Ada lives in Oslo."]
    names = ["faithfulness", "omission_rate"]
    scores = score(
        texts, examples, MetricsConfig(names=names, entailment_model=model_directory), "coco"
    )
    first, second = EntailmentChecker(model_directory).check_texts([GRAPH] * 2, texts)
    assert scores.values["faithfulness"] == pytest.approx(50 * (first.score + second.score))
    assert scores.values["omission_rate"] == 25
    assert f"model={model_directory}" in scores.signature


def test_other_classifier_is_refused_before_training(tmp_path):
    directory = save_tiny_classifier(tmp_path, labels=("negative", "positive"))
    config = MetricsConfig(names=["faithfulness"], entailment_model=directory)
    with pytest.raises(UserError, match="is not an entailment model"):
        check_metrics(config, "coco", [Example(GRAPH, (TEXT,))])
