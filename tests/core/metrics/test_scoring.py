import subprocess
import sys

import pytest
from omegaconf import OmegaConf

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics import METRICS, PROTOCOLS, MetricsConfig, check_metrics, score
from g2t_core.metrics.config import METRIC_NAMES

TEXT = "Ada was born in Oslo."
EXAMPLES = [Example(Graph((("Ada", "born in", "Oslo"),)), (TEXT,))]


def test_metric_names_match_registry():
    assert tuple(METRICS) == METRIC_NAMES


def test_default_scoring_imports_no_torch():
    program = (
        "import sys; from g2t_core.graph import *; from g2t_core.metrics import *;"
        "score(['a'], [Example(Graph((('a', 'b', 'c'),)), ('a',))], MetricsConfig(), 'coco');"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_config_protocol_overrides_dataset_protocol():
    keys = OmegaConf.from_dotlist(["protocol=coco", "names=[bleu,chrf++]"])
    config = OmegaConf.to_object(OmegaConf.merge(MetricsConfig, keys))
    scores = score(["ada was born in oslo"], EXAMPLES, config, "untokenized")
    assert scores.values["bleu"] == pytest.approx(100)
    assert scores.signature.startswith("protocol:coco|")


def test_signature_includes_settings():
    scores = score([TEXT], EXAMPLES, MetricsConfig(parent_lambda=0.15), "coco")
    assert "parent:lambda=0.15" in scores.signature


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_empty_predictions_score_zero(protocol):
    assert set(score([""], EXAMPLES, MetricsConfig(), protocol).values.values()) == {0}


def test_inapplicable_metrics_are_omitted():
    config = MetricsConfig(names=["parent", "m"])
    check_metrics(config, "coco", EXAMPLES)
    assert list(score([TEXT], EXAMPLES, config, "coco").values) == ["parent", "sacrebleu"]
    amr = [Example(Graph((("go-02", ":ARG0", "boy"),), amr="(g / go-02 :ARG0 (b / boy))"), (TEXT,))]
    assert "parent" not in score([TEXT], amr, MetricsConfig(), "coco").values


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"names": ["rouge"]}, "did you mean 'rouge_l'"),
        ({"protocol": "COCO"}, "did you mean 'coco'"),
        ({"parent_lambda": float("nan")}, "metrics.parent_lambda must be between 0 and 1"),
        ({"bertscore_layer": 0}, "metrics.bertscore_layer must be at least 1"),
        ({"amr_parser": "a", "amr_parses": "b"}, "metrics.amr_parses must be unset"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(UserError, match=message):
        MetricsConfig(**settings)


@pytest.mark.parametrize(
    ("predictions", "examples", "message"),
    [
        (["a", "b"], EXAMPLES, "2 predictions for 1 graphs"),
        (["a", "b"], [*EXAMPLES, Example(Graph(()))], "graph 2 has no reference"),
        ([], [], "no graphs"),
    ],
)
def test_count_mismatch_or_missing_references_are_rejected(predictions, examples, message):
    with pytest.raises(UserError, match=message):
        score(predictions, examples, MetricsConfig(), "coco")
