"""The commands on the plugins in `examples/`."""

import json
import re
import sys
from pathlib import Path

import pytest

import g2t_core
from g2t_core.errors import UserError
from g2t_core.plugins.bundle import unload_plugins
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.tracking import store
from tests.support.plugins import EXAMPLES_DIRECTORY, replace_in_file

TRIPLES = [["Ada", "job", "pilot"]]
SYSTEM = ("plugins=smoothing.py", "system=smoothing", "model.smoothing.rounds=2")


@pytest.fixture
def run_command(g2t):
    """A function that runs a command without loaded plugins, as a new process would."""
    Path("graphs.jsonl").write_text(json.dumps({"triples": TRIPLES, "texts": ["Ada is a pilot."]}))

    def run_without_plugins(*arguments):
        unload_plugins()
        return g2t(*arguments)

    return run_without_plugins


def test_guide_shows_the_example():
    guide = (EXAMPLES_DIRECTORY.parent / "docs/adding-a-model.md").read_text()
    assert re.search(r"```python\n(.*?)```", guide, re.S)[1] == Path("smoothing.py").read_text()


def test_examples_pass_the_contract_tests(run_command):
    result = run_command("plugins", "check", "smoothing.py,length_error.py")
    assert not result.error, result.out
    assert [line.split()[0] for line in result.out.splitlines()] == ["passed"] * 6


@pytest.mark.parametrize(
    ("old", "new", "failure"),
    [
        ("return x\n", "return x - x.mean(0)\n", "gives the same results in any batch"),
        ("return x\n", "return x[1]\n", "trains"),
        (
            "        return x\n",
            "        self.scale = 2 if self.training else getattr(self, 'scale', 1)\n"
            "        return x * self.scale\n",
            "is unchanged by saving and loading",
        ),
        (
            "    def forward",
            "    def after_decoder_block(self, layer, x):\n"
            "        return x + x.roll(-1, 0)\n\n    def forward",
            "decodes from its cache",
        ),
    ],
)
def test_broken_part_fails_the_contract_tests(run_command, old, new, failure):
    replace_in_file("smoothing.py", old, new)
    result = run_command("plugins", "check", "smoothing.py", "train.max_steps=3")
    assert "check(s) failed" in result.error
    assert f"FAILED  smoothing {failure}" in result.out


def test_part_that_ignores_the_graph_fails_to_overfit(run_command):
    replace_in_file("smoothing.py", "return x\n", "return x * 0\n")
    result = run_command("plugins", "check", "smoothing.py")
    assert result.error == "error: 1 check(s) failed"
    assert "FAILED  smoothing overfits five examples" in result.out


def test_model_opens_only_with_the_plugins_that_the_user_names(run_command, tiny):
    assert not run_command("train", *tiny, *SYSTEM, "output=model").error
    for command in (
        ("generate", "model", "graphs.jsonl"),
        ("data", "show", "graphs.jsonl", "--model", "model"),
        ("export", "train", "exported"),
    ):
        assert "--plugins smoothing.py" in run_command(*command).error
        result = run_command(*command, "--plugins", "smoothing.py")
        assert not result.error
        assert "differs" not in result.err
    assert "add plugins=FILE" in run_command("evaluate", "train", "decode.beams=1").error
    assert not run_command("evaluate", "train", "decode.beams=1", SYSTEM[0]).error
    assert "smoothing" in run_command("report", "train").out
    with pytest.raises(UserError, match="needs the plugin 'smoothing'"):
        g2t_core.load("exported")
    assert g2t_core.load("exported", plugins="smoothing.py").model.part.rounds == 2

    replace_in_file("smoothing.py", "x + self.mix", "x - self.mix")
    result = run_command("generate", "model", "graphs.jsonl", "--plugins", "smoothing.py")
    assert "the plugin smoothing differs from the code that trained" in result.err
    result = run_command("train", *tiny, *SYSTEM)
    assert "the code differs in smoothing" in result.err


def test_registered_model_is_served_without_the_plugin_file(run_command, tiny, monkeypatch):
    assert not run_command("train", *tiny, *SYSTEM).error
    options = ("--plugins", "smoothing.py", "--register", "smoothing")
    assert not run_command("export", "train", "exported", *options).error
    expected_texts = g2t_core.load("exported").generate([TRIPLES])
    unload_plugins()
    Path("smoothing.py").unlink()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.get_tracking_uri())
    monkeypatch.setattr("sys.path", list(sys.path))  # MLflow adds its copy of g2t_core.
    import mlflow
    from pandas import DataFrame

    model = mlflow.pyfunc.load_model("models:/smoothing/1")
    assert model.predict(DataFrame([{"triples": TRIPLES}])) == expected_texts


def test_lowest_score_of_a_plugin_metric_selects_the_checkpoint(run_command, tiny, storage):
    Path("scripted.py").write_text(
        "import g2t_core\nvalues = [5, 2, 9, 7]\n"
        "g2t_core.register_metric('cost', lambda *_: values.pop(0), higher_is_better=False)"
    )
    settings = ("plugins=scripted.py", "select.metric=cost", "train.eval_every=1")
    assert not run_command("train", *tiny, *settings).error
    (trial,) = Sweep.load(storage, find_sweep(storage, "train")).results.values()
    assert (trial.result.best_step, trial.selection.value) == (2, 2)
    assert not run_command("report", "train").error


def test_evaluate_adds_and_drops_a_plugin_metric(run_command, tiny):
    metric = ("plugins=length_error.py", "metrics.names=bleu,length_error")
    assert not run_command("train", *tiny).error
    result = run_command("evaluate", "train", *metric, "metrics.length_error.in_characters=true")
    assert "in_characters=True" in result.out
    assert "registers length_error" in run_command("evaluate", "evaluate").error
    assert not run_command("evaluate", "evaluate", "metrics.names=rouge_l").error


def test_score_computes_a_plugin_metric(run_command):
    Path("outputs.txt").write_text("Ada.\n")
    options = ("--data", "graphs.jsonl", "--metrics", "length_error", "--json")
    result = run_command("score", "outputs.txt", *options, "--plugins", "length_error.py")
    assert json.loads(result.out)["length_error"] == 3
