import pytest

from g2t_platform.results.trial_store import TrialStore
from tests.platform.reproduction.fake_reproduction import parse_table, run_fake_reproduction


@pytest.mark.usefixtures("ray_cluster")
def test_sweeps_share_trials_and_a_regression_fails_the_run(g2t, tiny, storage, mlflow_runs):
    arguments = [*tiny, "tables=saca2,saca4", "system=sa_rgcn"]
    run_fake_reproduction(
        storage, " ".join([*arguments, "label=old"]), lambda config, split: 90 + config.seed / 99
    )
    old_keys = storage.list_keys("trials")

    first = g2t("reproduce", *arguments, "label=new")
    assert "2 score(s) dropped" in first.error
    assert "[2/2]" in first.err
    names = {key.split("/")[1] for key in storage.list_keys("trials") if key not in old_keys}
    scores = [TrialStore(storage, name).load_record().scores["test"]["chrf++"] for name in names]
    assert len(scores) == 2
    for title in ("scores, ldc2020t02", "scores, ent_desc"):
        (measured,) = (row for row in parse_table(first.out, title) if row["data"] == "sample")
        assert measured["source"] == "ours, not comparable"
        assert measured["chrF++"].startswith(f"{sum(scores) / 2:.2f}±")
    assert [run.info.status for run in mlflow_runs("sweep")] == ["FINISHED"] * 2

    retry = g2t("reproduce", *arguments, "label=new")
    assert (retry.error, retry.out) == (first.error, first.out)
    assert "Running" not in retry.err
