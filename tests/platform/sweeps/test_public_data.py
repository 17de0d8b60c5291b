import json
import shlex
import sys

import pytest

from g2t_platform.sweeps import dry_run
from g2t_platform.sweeps.single_trial import plan_single_trial

WEBNLG_ENTRY = """<entry>
<modifiedtripleset><mtriple>Ada | livesIn | {}</mtriple></modifiedtripleset>
<lex>Ada is here.</lex></entry>"""


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """`G2T_DATA` with a fake `webnlg_v2`. Also sets the cluster images' profile, `paper`."""
    for split in ("train", "dev", "test"):
        (directory := tmp_path / "data/webnlg_v2" / split).mkdir(parents=True)
        (directory / "1.xml").write_text(WEBNLG_ENTRY.format(split))
    monkeypatch.setenv("G2T_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("G2T_PROFILE", "paper")
    return tmp_path / "data"


def write_licensed_data(data_directory):
    """Write a fake `ldc2020t02` with one graph per split."""
    for split in ("training", "dev", "test"):
        (directory := data_directory / "ldc2020t02/amrs/split" / split).mkdir(parents=True)
        (directory / "1.txt").write_text(f"# ::snt It is here.\n(a / {split})")


def parse_suggestion(error):
    """Return the arguments of the command that the message `error` suggests."""
    _, suggestion = error.splitlines()
    return shlex.split(suggestion.removeprefix("To run on public data: "))


@pytest.mark.parametrize("subcommand", [["sweep", "dgp"], ["train"]])
@pytest.mark.parametrize("cause", ["ldc2020t02 is licensed", "M needs an AMR parser"])
def test_suggested_command_is_accepted(
    g2t, tiny, storage, data_directory, monkeypatch, subcommand, cause
):
    if "parser" in cause:
        write_licensed_data(data_directory)
    arguments = [*tiny, "metrics.names=[bleu,m]", "label=two words"]
    error = g2t(*subcommand, "data=ldc2020t02", *arguments).error
    assert cause in error
    command = parse_suggestion(error)
    assert command == ["g2t", *subcommand, "profile=paper", "data=webnlg_v2", *arguments]

    monkeypatch.delenv("G2T_PROFILE")
    if subcommand == ["train"]:
        plan, _ = plan_single_trial(command[2:], storage)
        assert [trial.corpus.name for trial in plan.trials.values()] == ["webnlg_v2"]
    else:
        result = g2t(*command[1:], "--dry-run")
        assert result.error is None
        assert "webnlg_v2" in result.out and "paper" in result.out


def test_dry_run_rejects_missing_licensed_data_before_the_backbone_is_downloaded(g2t, monkeypatch):
    monkeypatch.setattr(dry_run, "list_required_downloads", lambda configs: [configs[0].backbone])
    command = parse_suggestion(g2t("sweep", "dgp", "--dry-run").error)
    assert shlex.join(command) == "g2t sweep dgp profile=paper data=webnlg_v2"


@pytest.mark.parametrize(
    ("runtime_env", "mode", "expected"),
    [
        ({}, 0o755, "-- job.py"),
        ({"working_dir": "gcs://upload.zip"}, 0o644, "--working-dir . -- python job.py"),
    ],
)
def test_ray_job_suggests_a_ray_job(g2t, tmp_path, monkeypatch, runtime_env, mode, expected):
    (tmp_path / "job.py").touch(mode)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["job.py", "seeds=2"])
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps({"runtime_env": runtime_env}))
    command = parse_suggestion(g2t("sweep", "dgp", "seeds=2").error)
    assert command == f"ray job submit {expected} profile=paper seeds=2 data=webnlg_v2".split()
