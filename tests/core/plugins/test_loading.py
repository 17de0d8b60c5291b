"""Loading plugins, and the errors for invalid ones."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics import METRICS, MetricsConfig, score
from g2t_core.models.systems import SYSTEMS, System
from g2t_core.plugins.bundle import PluginBundle, unload_plugins
from g2t_core.plugins.loading import load_plugins
from tests.support.plugins import replace_in_file, write_module

EXAMPLE = Example(Graph((("Ada", "job", "pilot"),)), ("Ada is a pilot.", "Ada flies."))
CONSTANT_METRIC = "g2t_core.register_metric('mine', lambda predictions, examples: 1)"


def compute_metric(name, **settings):
    config = MetricsConfig(names=[name], plugin_settings={name: settings} if settings else {})
    return score(["A pilot is what Ada is."], [EXAMPLE], config, "coco").values[name]


def write_package():
    write_module("pkg/values.py", "VALUE = 7")
    write_module("shared.py", "OFFSET = 10")
    write_module("pkg/__init__.py", "")
    code = """
        from . import values
        def compute(predictions, examples):
            import shared
            return values.VALUE + shared.OFFSET
        g2t_core.register_metric('mine', compute)
    """
    write_module("pkg/metric.py", code)


def test_metric_receives_untokenised_texts_and_its_settings():
    load_plugins("length_error.py")
    assert compute_metric("length_error") == 6 - 4
    assert compute_metric("length_error", in_characters=True) == 23 - 15


def test_system_can_be_composed_of_built_in_parts():
    code = "g2t_core.register_system('mine', encoder='lge', head='saca', markers=True)"
    load_plugins(write_module("mine.py", code))
    assert SYSTEMS["mine"] == System("lge", "saca", markers=True)


@pytest.mark.parametrize("name", ["pkg.metric", "pkg/metric.py"])
def test_loading_again_runs_only_changed_code(name):
    write_package()
    load_plugins([name, name])
    metric = METRICS["mine"]
    load_plugins(["pkg.metric", "pkg/metric.py"])
    assert METRICS["mine"] is metric
    assert compute_metric("mine") == 17
    replace_in_file("pkg/values.py", "7", "8")
    load_plugins(name)
    assert compute_metric("mine") == 18


def test_plugin_that_the_program_imported_is_not_run_again(plugin_directory, monkeypatch):
    monkeypatch.syspath_prepend(plugin_directory)
    module = __import__("length_error")
    (registration,) = load_plugins("length_error.py")
    assert registration.settings_class is module.Settings


def test_unpickled_bundle_needs_no_files_and_no_torch(plugin_directory, tmp_path):
    write_package()
    content = pickle.dumps(PluginBundle.from_registrations(load_plugins("pkg.metric")))
    unload_plugins()
    shutil.rmtree("pkg")
    Path("shared.py").unlink()
    script = (
        "import pickle, sys; pickle.load(sys.stdin.buffer); import pkg.metric;"
        "print(pkg.metric.compute([], []), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=content, cwd=tmp_path)
    assert output.split() == [b"17", b"False"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("", "bad.py registers nothing"),
        ("def broken(:", r"bad.py:2: SyntaxError"),
        ("import absent_library", r"bad.py:2: ModuleNotFoundError"),
        (f"{CONSTANT_METRIC}\n1 / 0", r"bad.py:3: ZeroDivisionError"),
        (f"{CONSTANT_METRIC}\nraise SystemExit(0)", r"bad.py:3: SystemExit"),
        (f"{CONSTANT_METRIC}\n{CONSTANT_METRIC}", "'mine' is already registered by bad"),
        ("g2t_core.register_system('saca')", "already uses the name 'saca'"),
        ("g2t_core.register_system('../mine')", "lower-case letters"),
        ("g2t_core.register_system('mine-s1')", "lower-case letters"),
        ("g2t_core.register_system('mine', encoder='rcgn')", "did you mean 'rgcn'"),
        ("g2t_core.register_system('mine', head=int)", "head must be a subclass of Saca"),
        (CONSTANT_METRIC.replace("mine", "sacrebleu"), "already uses the name"),
        ("g2t_core.register_metric('mine', lambda texts: 1)", r"take \(predictions, examples\)"),
    ],
)
def test_invalid_plugin_is_reported_and_leaves_nothing_registered(code, message):
    names = [*SYSTEMS, *METRICS]
    with pytest.raises(UserError, match=message):
        load_plugins(write_module("bad.py", code))
    assert names == [*SYSTEMS, *METRICS]
    load_plugins(write_module("bad.py", CONSTANT_METRIC))
    assert compute_metric("mine") == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rounds: int = 1", "rounds: int", "Settings.rounds needs a default"),
        ("rounds: int = 1", "rounds: object = 1", "type of the setting Settings.rounds"),
        ("@dataclass", "", "must be a dataclass"),
        (", settings: Settings", "", "needs a parameter called settings"),
        ("setting_keys = ()", "setting_keys = ('model.gat_head',)", "mean 'model.gat_heads'"),
        ('"smoothing"', '"rgcn"', "already uses the name 'rgcn'"),
        ('"smoothing"', '"dropout"', "already uses the name 'dropout'"),
    ],
)
def test_invalid_declaration_is_reported(old, new, message):
    replace_in_file("smoothing.py", old, new)
    with pytest.raises(UserError, match=message):
        load_plugins("smoothing.py")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["absent.py"], "absent.py does not exist"),
        (["absent.module"], "neither a .py file nor an importable module"),
        (["a/json.py"], "the standard library both define the module json"),
        (["a/numpy.py"], "both define the module numpy"),
        (["a/mine.py", "b/mine.py"], "both define the module mine"),
    ],
)
def test_missing_or_ambiguous_module_is_reported(names, message):
    for name in ("a/json.py", "a/numpy.py", "a/mine.py", "b/mine.py"):
        write_module(name, CONSTANT_METRIC)
    with pytest.raises(UserError, match=message):
        load_plugins(names)


@pytest.mark.parametrize(
    ("result", "message"),
    [("float('nan')", "finite number"), ("'1'", "finite number"), ("1 / 0", "mine.py:2: Zero")],
)
def test_invalid_score_is_reported(result, message):
    load_plugins(write_module("mine.py", CONSTANT_METRIC.replace("1", result)))
    with pytest.raises(UserError, match=message):
        compute_metric("mine")
