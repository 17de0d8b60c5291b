"""Which stages a plugin's code and settings count for."""

from pathlib import Path

import pytest

from g2t_core.errors import UserError
from g2t_core.models import systems
from g2t_core.models.part import EncoderPart
from g2t_core.plugins.bundle import unload_plugins
from g2t_platform.reproduction.table_groups import parse_table_groups
from g2t_platform.sweeps.spec import load_spec
from tests.support.plugins import replace_in_file, write_module

METRIC = ("plugins=length_error.py", "metrics.names=length_error")


@pytest.fixture
def get_trial(plan):
    """A function that plans a sweep of one trial, as a new process would."""

    def plan_trial(*arguments):
        unload_plugins()
        Path("one.yaml").write_text("seeds: 1")
        (trial,) = plan("one.yaml", *arguments).trials.values()
        return trial

    return plan_trial


def test_search_over_a_plugin_setting_leaves_other_systems_unchanged(plan, get_trial, monkeypatch):
    expected_name = get_trial("system=finetune", "metrics.names=bleu").name
    spec_path = Path("search_rounds.yaml").resolve()
    monkeypatch.chdir("..")
    baseline, smoothing = plan(spec_path, "seeds=1", "metrics.names=bleu").sweep.record.rows
    assert [candidate.trials for candidate in baseline.candidates] == [[expected_name]]
    assert [candidate.values for candidate in smoothing.candidates] == [
        {"model.smoothing.rounds": rounds} for rounds in (1, 2)
    ]


def test_range_of_a_plugin_setting_is_searched():
    spec = load_spec("search_rounds.yaml", ["model.smoothing.rounds=randint(1,4)"])
    assert list(spec.ranges) == ["model.smoothing.rounds"]


def test_plugin_that_reads_a_shared_key_leaves_other_systems_unchanged(get_trial):
    replace_in_file("smoothing.py", "setting_keys = ()", "setting_keys = ('model.dropout',)")
    assert get_trial("plugins=smoothing.py").name == get_trial().name


def test_only_the_syntax_tree_of_a_plugin_and_its_imports_counts(get_trial):
    write_module("helper.py", "SCALE = 1")
    replace_in_file("smoothing.py", "import g2t_core\n", "import g2t_core\nimport helper\n")
    arguments = ("plugins=smoothing.py", "system=smoothing")
    name = get_trial(*arguments).model_name
    assert get_trial(*arguments, "model.smoothing.rounds=1").model_name == name
    write_module("moved/helper.py", "SCALE = 1  # A comment.")
    Path("moved/renamed.py").write_text(f"# A comment.\n{Path('smoothing.py').read_text()}")
    assert get_trial("plugins=moved/renamed.py", "system=smoothing").model_name == name
    write_module("helper.py", "SCALE = 2")
    assert get_trial(*arguments).model_name != name


@pytest.mark.parametrize("select_metric", ["bleu", "length_error"])
def test_metric_counts_for_training_only_if_it_selects(get_trial, select_metric):
    arguments = (*METRIC, f"select.metric={select_metric}")
    trials = [get_trial(*arguments), get_trial(*arguments, "metrics.length_error.in_characters=1")]
    names = [(trial.model_name, trial.name) for trial in trials]
    replace_in_file("length_error.py", "min(", "max(")
    edited = get_trial(*arguments)
    model_names, trial_names = zip(*names, (edited.model_name, edited.name), strict=True)
    assert len(set(trial_names)) == 3
    assert len(set(model_names)) == (1 if select_metric == "bleu" else 3)


def test_head_of_a_plugin_combines_with_another_system(get_trial):
    code = """
        from dataclasses import dataclass, field
        from g2t_core.models.saca import Saca
        @dataclass(frozen=True)
        class Settings:
            lambda_: float = 1
            sizes: list[int] = field(default_factory=list)
        class Head(Saca):
            def __init__(self, d, config, settings):
                super().__init__(d, config)
        g2t_core.register_system('mine', head=Head, settings=Settings)
    """
    arguments = (f"plugins={write_module('mine.py', code)}", "system=lge", "model.head=mine")
    trial = get_trial(*arguments, "model.mine.sizes=2,3")
    assert trial.config.model.plugin_settings == {"mine": {"lambda": 1.0, "sizes": [2, 3]}}
    assert get_trial(*arguments, "model.mine.lambda=1.0").name == get_trial(*arguments).name


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.smoothing.rounds=many", "model.smoothing.rounds must be an integer"),
        ("model.smoothing.rounds=0", "rounds must be at least 1, not 0"),
        ("model.smoothing.round=1", "did you mean 'model.smoothing.rounds'"),
    ],
)
def test_invalid_plugin_setting_is_rejected(get_trial, setting, message):
    with pytest.raises(UserError, match=message):
        get_trial(setting, "system=smoothing", "plugins=smoothing.py")


def test_reproduction_accepts_a_plugin_metric():
    (group,) = parse_table_groups(["tables=saca7", *METRIC])
    assert group.trial_overrides == {"metrics.names": "length_error"}


def test_entries_added_to_the_tables_need_no_registration(get_trial, monkeypatch):
    monkeypatch.setitem(systems.ENCODERS, "plain", EncoderPart)
    monkeypatch.setitem(systems.SYSTEMS, "plain", systems.System("plain"))
    assert get_trial("system=plain").name.startswith("plain-s1-")
