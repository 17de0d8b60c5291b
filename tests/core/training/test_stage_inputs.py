"""Each stage depends on the code that it runs, and on no other."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import g2t_core
from g2t_core.code_hash import hash_syntax_tree
from g2t_core.data.corpus import Corpus
from g2t_core.serialization import from_dict
from g2t_core.training import stage_inputs
from g2t_core.training.decode_stage import decode_split
from g2t_core.training.score_stage import score_trial
from g2t_core.training.train_stage import run_training
from g2t_core.training.trial_config import TrialConfig
from tests.support.model_pairs import EXAMPLES

CORPUS = Corpus("five", dict.fromkeys(("train", "dev", "test"), EXAMPLES))
PACKAGE = Path(g2t_core.__file__).parent


def make_config(backbones, system):
    settings = {
        "system": system,
        "backbone": backbones["t5"],
        "model": {"adapter_width": 8, "saca_width": 8, "graphwriter_width": 8},
        "train": {"max_steps": 1},
        "select": {"max_tokens": 3},
        "decode": {"max_tokens": 3},
    }
    return from_dict(TrialConfig, settings)


def list_code(config):
    describers = {
        "train": stage_inputs.describe_training,
        "decode": stage_inputs.describe_decoding,
        "score": stage_inputs.describe_scoring,
    }
    return {stage: set(describe(config, CORPUS).code) for stage, describe in describers.items()}


def trace_modules(function):
    """Return the result of `function`, and the core's modules whose functions it called."""
    modules = set()

    def record_call(frame, event, argument):
        if event == "call" and frame.f_code.co_name != "<module>":
            modules.add(frame.f_globals.get("__name__", ""))

    sys.setprofile(record_call)
    try:
        result = function()
    finally:
        sys.setprofile(None)
    return result, {name for name in modules if name.startswith("g2t_core")}


@pytest.mark.parametrize(
    "system", ["finetune", "saca_dgp", "saca_dgp_sparse", "bdcc", "graphwriter_saca_dgp"]
)
def test_every_module_that_a_stage_runs_is_hashed(backbones, tmp_path, system):
    config = make_config(backbones, system)
    called = {}
    trained, called["train"] = trace_modules(
        lambda: run_training(config, CORPUS, tmp_path / "model", cache_directory=tmp_path)
    )
    decoding, called["decode"] = trace_modules(
        lambda: decode_split(g2t_core.load(tmp_path / "model"), "dev", EXAMPLES)
    )
    rows = {"dev": list(range(len(EXAMPLES)))}
    _, called["score"] = trace_modules(
        lambda: score_trial(trained.result, {"dev": decoding}, rows, CORPUS, config.metrics)
    )
    for stage, hashed in list_code(config).items():
        assert len(called[stage] & hashed) > 5
        assert called[stage] - hashed - stage_inputs.UNHASHED_MODULES == set(), stage


@pytest.mark.parametrize(
    ("system", "module", "expected_stages"),
    [
        ("saca_dgp", "training.update", {"train"}),
        ("saca_dgp", "models.dgp", {"train", "decode"}),
        ("saca_dgp", "models.bdcc", set()),
        ("saca_dgp", "models.sparse", set()),
        ("saca_dgp", "models.graphwriter", set()),
        ("saca_dgp", "data.readers.table", set()),
        ("saca_dgp", "decoding.gates", {"decode"}),
        ("saca_dgp", "metrics.rouge", {"score"}),
        ("saca_dgp", "metrics.bertscore", set()),
        ("saca_dgp", "metrics.bleu", {"train", "score"}),
        ("sa_rgcn", "models.saca", set()),
        ("sa_rgcn", "models.dgp", set()),
        ("finetune", "models.adapters", set()),
        ("bdcc", "models.jointgt", {"train", "decode"}),
    ],
)
def test_module_counts_only_where_it_runs(backbones, system, module, expected_stages):
    assert (PACKAGE / f"{module.replace('.', '/')}.py").exists()
    code = list_code(make_config(backbones, system))
    assert {stage for stage in code if f"g2t_core.{module}" in code[stage]} == expected_stages


def test_checker_and_faithful_generation_count_only_for_decoding_in_that_mode(backbones, tmp_path):
    config = make_config(backbones, "finetune")
    plain_code = list_code(config)
    config.decode.faithful = True
    faithful_code = list_code(config)
    added_modules = faithful_code["decode"] - plain_code["decode"]
    for module in ("checking.rules", "decoding.faithful", "graph.connected_parts"):
        assert f"g2t_core.{module}" in added_modules
    assert faithful_code["train"] == plain_code["train"]
    assert added_modules.isdisjoint(plain_code["train"])

    trained = run_training(config, CORPUS, tmp_path / "model", cache_directory=tmp_path)
    _, called = trace_modules(lambda: decode_split(trained.generator, "dev", EXAMPLES))
    assert called - faithful_code["decode"] - stage_inputs.UNHASHED_MODULES == set()


def test_only_an_edited_statement_changes_the_hashes(tmp_path):
    package = shutil.copytree(
        PACKAGE, tmp_path / "g2t_core", ignore=shutil.ignore_patterns("*.pyc")
    )
    script = (
        "import json; from g2t_core.code_hash import hash_import_closure as h;"
        "print(json.dumps(h(['g2t_core.training.sampler', 'g2t_core.training.update'])))"
    )

    def compute_hashes():
        return json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))

    original = compute_hashes()
    sampler, update = package / "training/sampler.py", package / "training/update.py"
    sampler.write_text(sampler.read_text().replace('"""', '"""Edited. ', 1) + "\n\n# A comment.\n")
    update.write_text(update.read_text().replace("(step + 1)", "(step + 2)"))
    edited = compute_hashes()
    assert [name for name in original if original[name] != edited[name]] == [
        "g2t_core.training.update"
    ]


LITERALS = st.none() | st.booleans() | st.integers() | st.floats(0, 9) | st.text() | st.binary()


@given(st.lists(LITERALS, max_size=3), st.lists(LITERALS, max_size=3))
def test_hashes_are_equal_exactly_if_the_literals_are(first, second):
    first_hash, second_hash = (hash_syntax_tree(ast.parse(f"x = {v!r}")) for v in (first, second))
    assert (first_hash == second_hash) == (repr(first) == repr(second))
