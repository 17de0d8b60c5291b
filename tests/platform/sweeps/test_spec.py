import pytest

from g2t_core.errors import UserError
from g2t_platform.sweeps.spec import load_spec


@pytest.mark.parametrize(
    ("argument", "expected"),
    [("seeds=[1,2]", [1, 2]), ("seeds=7,5", [7, 5]), ("seeds=3", [1, 2, 3]), ("seed=3", [3])],
)
def test_seeds_accept_a_list_a_count_or_one_seed(argument, expected):
    assert load_spec("dgp", [argument]).options.seeds == expected


def test_cli_overrides_profile_section_which_overrides_top_level(tmp_path, monkeypatch):
    path = tmp_path / "my spec.yaml"
    path.write_text(
        "train: {lr: 1, clip: 1, epochs: 1}\n"
        "grid: {system: [adapt, saca], data: [near.csv, sample]}\n"
        "profiles: {paper: {train.clip: 2, train.epochs: 2}}\n"
    )
    (tmp_path / "near.csv").touch()
    monkeypatch.setenv("G2T_PROFILE", "paper")
    spec = load_spec(str(path), ["train.epochs=3", "system=saca"])
    assert (spec.name, spec.options.profile) == ("my_spec", "paper")
    assert spec.grids == [
        {
            "train.lr": [1],
            "train.clip": [2],
            "train.epochs": [3],
            "system": ["saca"],
            "data": [str(tmp_path / "near.csv"), "sample"],
        }
    ]


def test_commas_in_paths_and_split_aliases_do_not_separate_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a,b").mkdir()
    (grid,) = load_spec("dgp", ["backbone=a,b", "data=amr_bio:train=dev,test=dev,sample"]).grids
    assert grid["backbone"] == [str(tmp_path / "a,b")]
    assert grid["data"] == ["amr_bio:train=dev,test=dev", "sample"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_spec_with_bom_and_crlf_is_loaded(tmp_path, encoding):
    path = tmp_path / "spec.yaml"
    path.write_bytes("# λ\r\n\r\nlabel: no\r\ngrid:\r\n  train.lr: [1e-3]\r\n".encode(encoding))
    spec = load_spec(str(path), [])
    assert (spec.options.label, spec.grids) == ("no", [{"train.lr": [0.001]}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("grid: [a", r"spec.yaml:1: expected"),
        ("seed: 1\nseed: 2", "spec.yaml:2: seed is set twice"),
        ("train.lr: 1\ntrain: {lr: 2}", "train.lr is set twice"),
        ("grid: {sytem: [a]}", "spec.yaml: unknown key 'sytem'; did you mean 'system'"),
        ("grids: {system: [a]}", "did you mean 'grid'"),
        ("grid: {system: []}", "at least one value"),
        ("grid: {retries: 1}", "applies to the whole sweep"),
        ("train.lr: 1\ncandidates: {train.lr: [1, 2]}", "among the candidates"),
        ("seeds: [1, 1]", "each only once"),
        ("seeds: 0", r"a list such as \[0\]"),
        ("profile: fast", "unknown profile"),
        ("search: halfing", "did you mean 'halving'"),
        ("output: here", "a key of `g2t train`"),
        (
            "train: {lr: &a [1,2,3,4,5,6,7,8], clip: *a, epochs: *a, patience: *a}",
            "at most 10000",
        ),
    ],
)
def test_invalid_spec_error_names_the_cause(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_spec(str(tmp_path / "spec.yaml"), [])
