"""A reproduction on two nodes, one of which is lost half way through."""

import csv
import time

import pytest


@pytest.mark.drill
def test_tiny_reproduction_finishes_after_node_loss(reproduce, tiny):
    keys = ["tables=saca2", "system=sa_rgcn,saca_dgp", "train.max_steps=200"]
    report = reproduce(*tiny, *keys, trial_count=4)
    assert [line["state"] for line in report["overview"]] == ["4 of 4 trials"] * 2


@pytest.mark.rehearsal
def test_quick_reproduction_finishes_after_node_loss(reproduce):
    report = reproduce(trial_count=30)
    assert len(report["overview"]) == 5
    for table in [f"saca{n}" for n in range(2, 8)] + [f"bdcc{n}" for n in range(2, 5)]:
        lines = [line for name in report if name.startswith(table) for line in report[name]]
        assert any(line["source"].startswith("ours") for line in lines), table


@pytest.fixture
def reproduce(cluster, second_node, servers, state):
    def run(*keys, trial_count):
        """Run a reproduction, kill a node half way, and return the report's tables by name."""
        started = time.monotonic()
        job = cluster.submit("jobs/reproduce.py", *keys, **state.variables)
        print(f"\nThe job's output is in {job.log}")
        # The second node runs half of the trials, so this is about the middle of the reproduction.
        servers.s3.stall_request(
            r"PUT \S*/model/parts.safetensors",
            skip_count=trial_count // 4,
            sender=lambda process: process in second_node.list_processes(),
        )
        job.wait_until(lambda: servers.s3.stalled_process, seconds=3600)
        second_node.kill_all()
        servers.s3.drop_stalled_request()
        before = state.load_results()
        print(f"A node was lost after {time.monotonic() - started:.0f} s and {len(before)} trials")
        assert len(before) < trial_count

        output = job.wait_for_exit(seconds=3600)
        print(f"The job ended after {time.monotonic() - started:.0f} s")
        state.assert_complete(trial_count)
        assert all(result in state.load_results() for result in before)
        assert "is tried again: the worker died" in output
        assert "Traceback" not in output and "warning: MLflow" not in output
        for node in (cluster.head, second_node):
            assert list(node.directory.glob("ray/*/runtime_resources/working_dir_files/*/g2t_core"))
        assert_no_secret_in(cluster, state, servers.secrets.values())
        print(f"{trial_count} results, {len(state.list_runs())} finished runs in MLflow")
        return read_report(state)

    return run


def read_report(state):
    storage = state.storage
    for sweep in state.load_sweeps():
        assert b"</html>" in storage.read(f"{sweep.record.report_prefix}/report.html")
    keys = [key for key in storage.list_keys("reproductions") if "/history/" not in key]
    files = {key.split("/")[2]: storage.read(key).decode("utf-8-sig") for key in keys}
    assert "not run" not in files["report.md"] and r"\end{document}" in files["report.tex"]
    return {
        name.removesuffix(".csv"): list(csv.DictReader(text.splitlines()))
        for name, text in files.items()
        if name.endswith(".csv")
    }


def assert_no_secret_in(cluster, state, secrets):
    """Assert that no secret is in the nodes' logs, in storage, or in MLflow's runs."""
    texts = [path.read_bytes() for path in cluster.directory.glob("*/ray/*/logs/*.*")]
    texts += [path.read_bytes() for path in cluster.directory.glob("*/*.log")]
    prefixes = ("sweeps", "models", "trials", "reports", "reproductions")
    keys = (key for directory in prefixes for key in state.storage.list_keys(directory))
    texts += [state.storage.read(key) for key in keys if not key.endswith(".safetensors")]
    texts += [str(run.data).encode() for run in state.list_runs()]
    assert not any(secret.encode() in text for secret in secrets for text in texts)
