import psutil
import pytest
from pycocoevalcap.meteor.meteor import Meteor

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics import MetricsConfig, check_metrics, meteor, score
from tests.support.java import needs_java

CONFIG = MetricsConfig(names=["meteor"])
EXAMPLES = [Example(Graph(()), ("Ada lives in Oslo.",))]


def list_java_children():
    return [child for child in psutil.Process().children() if child.name() == "java"]


@needs_java
def test_separators_and_locale_do_not_change_score_from_pycocoevalcap(monkeypatch):
    clean = {0: ["Ada resides in Łódź"], 1: [""], 2: ["the big house is red"]}
    first_references = {0: ["Ada lives in łódź"], 1: ["Oslo is a city"], 2: ["the house is large"]}
    oracle = Meteor()
    expected = 100 * oracle.compute_score(first_references, clean)[0]
    del oracle

    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    monkeypatch.setenv("LC_ALL", "C")
    predictions = ["Ada resides\nin\rŁódź", "", "the big ||| house\u2028is red"]
    examples = [
        Example(Graph((), title=str(index)), (text.replace(" ", " ||| ", 1), *clean[index]))
        for index, (text,) in first_references.items()
    ]
    actual = score(predictions, examples, CONFIG, "pathquestions").values["meteor"]
    assert actual == pytest.approx(expected)
    assert not list_java_children()


@needs_java
def test_keyboard_interrupt_terminates_java():
    with pytest.raises(KeyboardInterrupt), meteor._start_server():
        assert list_java_children()
        raise KeyboardInterrupt
    assert not list_java_children()


@needs_java
def test_java_crash_error_includes_stderr(monkeypatch, tmp_path):
    (tmp_path / "truncated.jar").write_text("PK")
    monkeypatch.setattr(meteor, "_find_jar", lambda: tmp_path / "truncated.jar")
    with pytest.raises(UserError, match=r"stopped with status 1: .*corrupt jarfile"):
        score(["Ada " * 50_000], EXAMPLES, CONFIG, "coco")


def test_missing_java_fails_only_meteor_with_install_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="METEOR needs Java: run `apt install"):
        check_metrics(CONFIG, "coco", EXAMPLES)
    check_metrics(MetricsConfig(), "coco", EXAMPLES)
    actual = score(["ada lives in oslo"], EXAMPLES, MetricsConfig(), "coco").values
    assert actual["bleu"] == pytest.approx(100)


def test_missing_pycocoevalcap_fails_with_install_command(monkeypatch):
    monkeypatch.setattr(meteor, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="pip install pycocoevalcap"):
        check_metrics(CONFIG, "coco", EXAMPLES)
