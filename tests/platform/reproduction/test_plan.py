import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from g2t_core.data.catalogue import DATASETS, Download
from g2t_core.errors import UserError
from g2t_platform.config.profiles import build_trial_config
from g2t_platform.reproduction.preflight import run_preflight_checks
from g2t_platform.reproduction.table_groups import get_short_name, parse_table_groups
from g2t_platform.storage import StorageError
from tests.platform.reproduction.fake_reproduction import (
    PAPER_ARGUMENTS,
    parse_table,
    run_fake_reproduction,
)

JOB_PATH = Path(__file__).parents[3] / "jobs/reproduce.py"


@pytest.fixture
def server():
    """A mock hub and dataset host: HEAD finds every model, and GET returns 404."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name in ("ETag", "X-Repo-Commit", "Content-Length"):
                self.send_header(name, "0")
            self.end_headers()

        def do_GET(self):
            self.send_error(404)

        def log_request(self, *_):
            http_server.requests.append(f"{self.command} {self.path}")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.requests = []
        http_server.url = f"http://127.0.0.1:{http_server.server_port}"
        threading.Thread(target=http_server.serve_forever, args=[0.01], daemon=True).start()
        yield http_server
        http_server.shutdown()


def test_paper_profile_plans_every_published_table_and_system():
    groups = parse_table_groups(["profile=paper"])
    names = {get_short_name(table) for group in groups for table in group.tables}
    assert names == {*(f"saca{n}" for n in range(2, 8)), "bdcc2", "bdcc3", "bdcc4"}
    for group in groups:
        assert (group.data, group.spec.options.seeds) == (group.tables[0].data, [1, 2, 3, 4])
        planned = {
            (config.system, config.backbone if config.composition.has_backbone else None)
            for config in group.configs
        }
        rows = [row for table in group.tables for row in table.rows if row.system]
        assert planned == {(row.system, row.backbone) for row in rows}


def test_paper_profile_computes_every_published_metric():
    for group in parse_table_groups(["profile=paper"]):
        score_tables = [table for table in group.tables if table.kind == "scores"]
        columns = {column for table in score_tables for column in table.columns}
        metrics = {re.sub(r"(bertscore|distinct).*", r"\1", column) for column in columns}
        for config in group.configs:
            assert metrics - {"total_millions"} <= set(config.metrics.names)
    assert build_trial_config("paper", {"data": "ent_desc"}).metrics.parent_lambda == 0.15
    assert "m" not in build_trial_config("paper", {"data": "amr_little_prince"}).metrics.names


@pytest.mark.parametrize(
    ("arguments", "systems"),
    [
        ("tables=saca5", [["sa_rgcn", "saca_dgp"]]),
        (
            "tables=[SACA6,agenda]",
            [["sa_rgcn", "saca_dgp"], ["graphwriter", "graphwriter_saca_dgp"]],
        ),
        ("tables=bdcc2", [[], []]),
        ("system=uga,adapt", [["adapt"], ["uga"]]),
    ],
)
def test_only_systems_of_the_selected_tables_are_planned(arguments, systems):
    assert [
        [config.system for config in group.configs]
        for group in parse_table_groups(arguments.split())
    ] == systems


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tables=saca8", "unknown table 'saca8'; did you mean"),
        ("tables=", "tables must be one or more"),
        ("table=saca2", "did you mean 'tables'"),
        ("tables=saca7 system=bdcc", "system must be in one of the selected tables"),
        ("train.lr=1,2", "train.lr takes one value"),
        ("train.lr=-1", "train.lr must be more than 0"),
        ("train.lrr=1", "did you mean 'train.lr'"),
        ("data=nowhere.csv", "nowhere.csv"),
    ],
)
def test_invalid_argument_raises_before_any_sweep_starts(storage, arguments, message):
    with pytest.raises(UserError, match=message):
        run_preflight_checks(parse_table_groups(arguments.split()), storage, dry_run=False)


def test_amr_parser_setting_does_not_rename_trials_that_do_not_use_it(storage, publish_sample):
    publish_sample("agenda")
    arguments = f"{PAPER_ARGUMENTS} tables=saca7".split()

    def list_trial_names(*extra_arguments):
        groups = parse_table_groups([*arguments, *extra_arguments])
        return list(run_preflight_checks(groups, storage, dry_run=True)[0].plan.trials)

    assert list_trial_names() == list_trial_names("metrics.amr_parser=parser")


def test_dry_run_downloads_nothing_and_does_not_import_ray(server, tmp_path, publish_sample):
    # The server is also the proxy, so it records a request to any other host.
    variables = dict.fromkeys(("HF_ENDPOINT", "http_proxy", "https_proxy"), server.url)
    variables |= {"no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0", "PATH": ""}
    variables |= {name: str(tmp_path / name) for name in ("HF_HUB_CACHE", "HF_HOME", "G2T_HOME")}
    arguments = ["profile=paper", "metrics.names=bleu,meteor", "--dry-run"]
    command = [sys.executable, "-X", "importtime", JOB_PATH, *arguments]
    run = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-500:]
    assert os.access(JOB_PATH, os.X_OK)
    assert not re.search(r"\| +ray$", run.stderr, re.MULTILINE)
    assert all(re.fullmatch(r"HEAD /.*/config.json", request) for request in server.requests)
    assert not (tmp_path / "storage").exists()
    assert "ldc2020t02 is licensed" in run.stdout
    assert "METEOR needs Java" in run.stdout
    assert "GPUs on this machine" in run.stdout
    # A system with gates lists four values of λ, and a system without gates lists four seeds.
    assert len(re.findall(r"not run +saca_dgp_ffn-s1-\?", run.stdout)) == 4
    assert len(re.findall(r"not run +uta-s\d-\?", run.stdout)) == 4


@pytest.mark.parametrize("override", ["data=webnlg_v2", "data=agenda:train=dev", "backbone=new/t5"])
def test_sweep_dry_run_downloads_nothing(g2t, server, monkeypatch, override):
    monkeypatch.setattr("g2t_platform.datasets.download.download_dataset", pytest.fail)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/{revision}/{filename}"
    )
    monkeypatch.setattr("huggingface_hub.snapshot_download", pytest.fail)
    result = g2t("sweep", "dgp", override, "--dry-run")
    assert result.error is None
    assert f"fetched by the run: {override.split('=', 1)[1]}\n" in result.out
    assert len(re.findall(r"unknown +sa_rgcn-s\d-\?", result.out)) == 4
    assert len(re.findall(r"unknown +saca_dgp-s1-\?", result.out)) == 4
    assert all(request.startswith("HEAD") for request in server.requests)


def test_dry_run_lists_trial_status_and_counts_shared_trials_once(g2t, storage):
    run_fake_reproduction(storage, "tables=saca5")
    out = g2t("reproduce", "tables=saca2", "--dry-run").out
    assert re.search(r"finished +sa_rgcn-s2-", out)
    assert re.search(r"pending +adapt-s2-", out)
    assert "Total: 4 trial(s) to train, 4 already finished." in out


def test_missing_dataset_is_reported_and_other_groups_run(
    storage, publish_sample, server, monkeypatch
):
    publish_sample("agenda")
    unavailable = replace(DATASETS["ent_desc"], downloads=(Download(f"{server.url}/ent.zip", ""),))
    monkeypatch.setitem(DATASETS, "ent_desc", unavailable)
    outcome = run_fake_reproduction(storage, f"{PAPER_ARGUMENTS} tables=saca2,saca7")
    assert outcome.failures == []
    assert "Not run: ldc2020t02 is licensed" in outcome.text
    assert f"Not run: cannot fetch ent_desc: {server.url}/ent.zip: Not Found" in outcome.text
    amr_rows = parse_table(outcome.text, "ldc2020t02 test (not run)")
    assert {row["source"] for row in amr_rows} == {"published", "cited"}
    states = [row["state"] for row in parse_table(outcome.text, "Reproduction")]
    assert states == ["not run", "not run", "11 of 11 trials"]


def test_run_fails_if_no_group_has_data(storage):
    assert run_fake_reproduction(storage, f"{PAPER_ARGUMENTS} tables=saca3").failures == [
        "saca3 (ldc2020t02) could not run"
    ]


def test_missing_metric_skips_only_trained_tables_and_fails_the_run(
    storage, publish_sample, monkeypatch
):
    publish_sample("pathquestions")
    monkeypatch.setenv("PATH", "")
    outcome = run_fake_reproduction(storage, "profile=paper tables=pathquestions")
    assert outcome.failures == ["bdcc2, bdcc3, bdcc4 (pathquestions) could not run"]
    assert "default-jre-headless" in outcome.text
    assert "hf download FacebookAI/roberta-large" in outcome.text
    assert storage.list_keys("trials") == []
    assert parse_table(outcome.text, "statistics")[1]["train"] != ""


def test_missing_amr_parser_message_names_the_config_key(g2t):
    out = g2t("reproduce", "profile=paper", "tables=saca3", "--dry-run").out
    assert re.search(r"metrics\.amr_parser=[A-Z]+", out)


def test_storage_error_is_raised_and_not_reported_as_a_missing_requirement(storage, publish_sample):
    publish_sample("agenda")
    storage.write("sweeps", b"a file where a directory is expected")
    with pytest.raises(StorageError):
        run_fake_reproduction(storage, f"{PAPER_ARGUMENTS} tables=saca7")
