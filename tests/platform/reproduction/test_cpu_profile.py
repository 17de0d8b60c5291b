from dataclasses import replace

import pytest

from g2t_core.errors import UserError
from g2t_platform.reproduction.table_groups import parse_table_groups
from tests.platform.reproduction.fake_reproduction import parse_table, run_fake_reproduction


def test_systems_of_a_cpu_table_share_one_training_budget():
    groups = {group.name: group for group in parse_table_groups(["profile=cpu"])}
    actual = {
        name: (
            [config.system for config in group.configs],
            group.data,
            len(group.spec.options.seeds),
        )
        for name, group in groups.items()
    }
    adapters = ["adapt", "sa_rgcn", "saca", "saca_dgp", "saca_dgp_sparse"]
    assert actual == {
        "webnlg": (["finetune", *adapters], "webnlg_v2", 4),
        "pathquestions": (["finetune", "lge", "concat", "bdcc"], "pathquestions", 4),
        "webnlg_long": (["finetune"], "webnlg_v2", 1),
        "pathquestions_long": (["bdcc"], "pathquestions", 1),
    }
    for group in groups.values():
        first, *others = (
            (config.backbone, replace(config.train, lr=1), config.decode, config.eval)
            for config in group.configs
        )
        assert all(other == first for other in others)
        assert ("bart" in first[0]) == (group.data == "pathquestions")
    limits = {name: group.configs[0].eval.get_limit("test") for name, group in groups.items()}
    assert limits == dict.fromkeys(groups) | {"webnlg": 800}
    assert [config.train.lr for config in groups["webnlg"].configs] == [1e-3, *[3e-3] * 5]
    assert {config.train.lr for config in groups["pathquestions"].configs} == {5e-5}
    dropout = {name: group.configs[0].model.dropout for name, group in groups.items()}
    assert dropout == dict.fromkeys(groups) | {"webnlg_long": 0}


def test_cpu_profile_is_read_from_g2t_profile(monkeypatch):
    monkeypatch.setenv("G2T_PROFILE", "cpu")
    (group,) = parse_table_groups(["tables=WebNLG", "system=saca,bdcc"])
    assert [config.system for config in group.configs] == ["saca"]
    with pytest.raises(UserError, match="unknown table 'saca2'"):
        parse_table_groups(["tables=saca2"])


def test_cpu_report_includes_significance_tests_and_published_values(storage, publish_sample):
    publish_sample("pathquestions")
    outcome = run_fake_reproduction(storage, "profile=cpu tables=pathquestions metrics.names=bleu")
    assert outcome.failures == []
    comparison = parse_table(outcome.text, "beside the BDCC paper, Table 3")
    assert {"20.25±0.13", "67.41"} <= {row["BLEU"] for row in comparison}
    gains = parse_table(outcome.text, "against finetune")
    assert [row["system"] for row in gains] == ["lge", "concat", "bdcc"]
    assert parse_table(outcome.text, "graph seen in training")
