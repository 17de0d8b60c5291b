"""BERTScore against the bert-score package, on a small RoBERTa with random weights."""

import shutil

import bert_score
import pytest
import torch
from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics import MetricsConfig, bertscore, check_metrics, score

PREDICTIONS = ["Ada lives in Oslo.", " Łódź is a city ", "Ada " * 80, "Oslo", "Ada lives in Oslo."]
REFERENCES = [
    ["Oslo is where Ada lives.", "Ada lives.", "Ada lives in Oslo, a city in the north."],
    ["Łódź is a large city."],
    ["Ada is Ada."],
    ["Oslo"],
    ["A city is in the north."],
]
EXAMPLES = [Example(Graph(()), tuple(texts)) for texts in REFERENCES]


def save_roberta(directory, **tokenizer_settings):
    corpus = [text for texts in REFERENCES for text in texts]
    tokenizer = RobertaTokenizer().train_new_from_iterator(corpus, 300)
    tokenizer.save_pretrained(directory)
    tokenizer = RobertaTokenizer.from_pretrained(
        directory, model_max_length=60, **tokenizer_settings
    )
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.2,
    )
    RobertaModel(config).save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="module")
def roberta(tmp_path_factory):
    return save_roberta(tmp_path_factory.mktemp("roberta"))


def compute_scores(predictions, examples, model, **settings):
    settings = {"bertscore_model": model, "bertscore_layer": 2} | settings
    config = MetricsConfig(names=["bertscore"], **settings)
    values = score(predictions, examples, config, "coco").values
    return [values[f"bertscore_{part}"] for part in ("p", "r", "f1")]


@pytest.mark.parametrize("has_leading_space", [True, False])
def test_scores_match_bert_score_package(roberta, has_leading_space, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(bertscore, "_CHUNK_SIZE", 3)
    monkeypatch.setattr(bertscore, "_BATCH_SIZE", 4)
    # transformers 5 ignores the package's request for a leading space, but not a tokenizer's own.
    reference_model = save_roberta(
        tmp_path_factory.mktemp("oracle"), add_prefix_space=has_leading_space
    )
    monkeypatch.chdir(reference_model)  # The package takes any path with "t5" in it for T5.
    parts = bert_score.score(PREDICTIONS, REFERENCES, model_type=".", num_layers=2)
    expected = [100 * part.mean().item() for part in parts]
    actual = compute_scores(
        PREDICTIONS, EXAMPLES, roberta, bertscore_leading_space=has_leading_space
    )
    assert actual == pytest.approx(expected, abs=1e-3)


def test_leading_space_is_default_and_changes_scores(roberta):
    default = compute_scores(PREDICTIONS, EXAMPLES, roberta)
    assert default == compute_scores(PREDICTIONS, EXAMPLES, roberta, bertscore_leading_space=True)
    assert default != compute_scores(PREDICTIONS, EXAMPLES, roberta, bertscore_leading_space=False)


def test_empty_prediction_scores_zero(roberta):
    assert compute_scores([" ", "Oslo"], EXAMPLES[2:4], roberta) == pytest.approx(
        [50] * 3, abs=1e-3
    )


def test_layer_beyond_model_depth_is_rejected(roberta):
    with pytest.raises(UserError, match="bertscore_layer must be at most 3"):
        compute_scores(PREDICTIONS, EXAMPLES, roberta, bertscore_layer=4)


def test_model_directory_without_tokenizer_is_rejected(roberta, tmp_path):
    shutil.copytree(roberta, tmp_path / "bare", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(UserError, match="holds no tokenizer"):
        compute_scores(PREDICTIONS, EXAMPLES, str(tmp_path / "bare"))


def test_check_metrics_reports_missing_layer_weights_or_model(roberta, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for model, message in {
        roberta: "no standard layer",
        str(tmp_path): "holds no model.safetensors",
        str(tmp_path / "absent"): "not a directory",
        "nobody/roberta-large": "hf download nobody/roberta-large",
    }.items():
        with pytest.raises(UserError, match=message):
            check_metrics(
                MetricsConfig(names=["bertscore"], bertscore_model=model), "coco", EXAMPLES
            )
