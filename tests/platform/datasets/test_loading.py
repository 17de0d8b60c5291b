import json

import pytest

from g2t_core.data.catalogue import DATASETS
from g2t_core.errors import UserError
from g2t_platform.cli import main
from g2t_platform.datasets.loading import fetch_dataset, load_corpus, resolve_data_path


def build_csv(*heads):
    """Return a CSV file with one single-triple graph for each of `heads`."""
    return "head,relation,tail,text\n" + "".join(f"{head},is,here,{head}.\n" for head in heads)


def get_heads(corpus):
    """Return the first entity of each graph, by split."""
    return {
        split: [example.graph.names[0] for example in examples]
        for split, examples in corpus.splits.items()
    }


def test_single_file_split_is_independent_of_format_and_path(tmp_path, write_files, capsys):
    csv_path = write_files(tmp_path, {"a.csv": build_csv(*range(30))}) / "a.csv"
    jsonl_text = run_data_command(capsys, "show", str(csv_path))
    jsonl_path = write_files(tmp_path, {"other/b.jsonl": jsonl_text}) / "other/b.jsonl"
    corpus = load_corpus(str(csv_path))
    assert (corpus.name, corpus.protocol) == ("a.csv", "sacrebleu")
    assert [len(examples) for examples in corpus.splits.values()] == [24, 3, 3]
    assert corpus.fingerprint == load_corpus(str(jsonl_path)).fingerprint
    assert load_corpus(str(csv_path), ["test"]).splits == {"test": corpus.get_split("test")}


def test_directory_splits_are_found_by_file_name(tmp_path, write_files):
    files = {
        "Training/1.csv": build_csv("a"),
        "Training/2.jsonl": '{"triples": [["b", "r", "x"]]}',
        "Training/README.md": "Notes",
        "pets_val.csv": build_csv("c"),
        "~$pets_val.csv": "",
        "latest.csv": build_csv("no"),
    }
    directory = str(write_files(tmp_path / "pets", files))
    assert get_heads(load_corpus(directory)) == {"train": ["a", "b"], "dev": ["c"]}
    with pytest.raises(UserError, match=r"no test split, only train and dev.*:test=dev"):
        load_corpus(directory).get_split("test")
    with pytest.raises(UserError, match="no test split"):
        load_corpus(directory, ["test"])
    corpus = load_corpus(f"{directory}:test=dev")
    assert corpus.name == "pets:test=dev"
    assert get_heads(corpus) == {"train": ["a", "b"], "dev": ["c"], "test": ["c"]}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train.csv", "train_old.csv"], "both train.csv and train_old.csv could be the train"),
        (["train_and_dev.csv"], "fits two splits"),
        (["graphs.csv"], "nothing here is named train"),
        (["train/a.csv", "train/b.ods"], "ods files cannot be read"),
    ],
)
def test_ambiguous_directory_is_rejected(tmp_path, write_files, names, message):
    with pytest.raises(UserError, match=message):
        load_corpus(str(write_files(tmp_path, dict.fromkeys(names, build_csv("a")))))


def test_workbook_beside_its_exported_file_is_ignored(tmp_path, write_files):
    directory = write_files(tmp_path, {"train.csv": build_csv("a"), "train.xlsx": "PK"})
    assert get_heads(load_corpus(str(directory))) == {"train": ["a"]}


def test_columns_of_the_train_split_apply_to_all_splits(tmp_path, write_files):
    header = "code,name,age\n"
    files = {"train.csv": f"{header}x,Ada,1\nx,Bo,2\n", "test.csv": f"{header}y,Cy,3\n"}
    corpus = load_corpus(str(write_files(tmp_path, files)), ["test"])
    assert corpus.get_split("test")[0].graph.names == ("Cy", "y", "3")
    assert corpus.read_config.training_columns == ("code", "name", "age")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("webnlg_2", "did you mean 'webnlg_v2'"),
        ("missing.csv", "missing.csv: No such file"),
        ("sample:trian=dev", "did you mean 'train'"),
        ("sample:dev=test,dev=train", "one split twice"),
        ("https://example.invalid/a.csv", "a directory or s3://"),
        ("", "data is empty"),
    ],
)
def test_invalid_data_value_raises_user_error(data, message):
    with pytest.raises(UserError, match=message):
        load_corpus(data)


def test_resolve_data_path_makes_only_paths_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert resolve_data_path("./a.csv:dev=test") == f"{tmp_path}/a.csv:dev=test"
    assert resolve_data_path("agenda:train=dev") == "agenda:train=dev"


def test_licensed_data_is_read_from_the_directory_named_in_the_error(
    data_root, write_files, tmp_path, caplog
):
    with pytest.raises(UserError, match=f"licensed(.|\n)*{data_root}/ldc2020t02.*split/training"):
        load_corpus("ldc2020t02")
    files = {
        f"data/{form}/split/{split}/x.txt": f"# ::snt Hi.\n(a / {form}-{split})"
        for form in ("amrs", "alignments")
        for split in ("training", "dev", "test")
    }
    (data_root / "ldc2020t02").mkdir(parents=True)
    (data_root / "ldc2020t02/amr_annotation_3.0").symlink_to(
        write_files(tmp_path / "elsewhere", files)
    )
    assert get_heads(load_corpus("ldc2020t02", ["train"])) == {"train": ["alignments-training"]}
    assert "has 1 graphs where the published one has 55,635" in caplog.text
    caplog.clear()
    assert fetch_dataset("ldc2020t02") == str(data_root / "ldc2020t02")
    assert "published one has 55,635; that count is unverified" in caplog.text


def test_mix_of_splits_with_and_without_triples_is_rejected(data_root, write_files):
    files = {
        f"{split}{name}": "a\n"
        for split in ("train", "dev", "test")
        for name in ("-entity.txt", "_surface.pp.txt")
    }
    directory = write_files(data_root / "ent_desc", {**files, "train-triples.txt": "a | r | b\n"})
    assert load_corpus("ent_desc", ["test"]).get_split("test")[0].texts == ("a",)
    for data in ("ent_desc", str(directory)):
        with pytest.raises(UserError, match="the dev split has no triples"):
            load_corpus(data)


def run_data_command(capsys, *arguments):
    """Run `g2t data` with `arguments`, assert that it succeeds, and return its stdout."""
    with pytest.raises(SystemExit) as exit_info:
        main(["data", *arguments])
    assert exit_info.value.code == 0
    return capsys.readouterr().out


def test_list_and_stats_download_nothing(data_root, write_files, capsys):
    write_files(data_root, {"amr_bio/amr-release-dev-bio.txt": "(a / b)"})
    first_split_by_dataset = {
        line.split()[0]: line.split()[1]
        for line in run_data_command(capsys, "list").splitlines()[1:]
    }
    assert first_split_by_dataset == {
        **dict.fromkeys(DATASETS, "-"),
        "sample": "train",
        "amr_bio": "dev",
    }
    assert run_data_command(capsys, "stats", "amr_bio").split()[:5] == [
        "dev",
        "graphs",
        "1",
        "texts",
        "0",
    ]
    with pytest.raises(SystemExit, match="g2t data fetch agenda"):
        main(["data", "stats", "agenda"])


PUBLISHED_COUNTS = {
    "webnlg_v2": {"train": (12_876, 34_352), "dev": (1_619, 4_316), "test": (1_600, 4_224)},
    "webnlg_2017": {"train": (6_940, 18_102), "dev": (872, 2_268), "test": (1_862, 4_928)},
    "pathquestions": {"train": (9_793,) * 2, "dev": (1_000,) * 2, "test": (1_000,) * 2},
    "amr_little_prince": {"train": (1_274,) * 2, "dev": (145,) * 2, "test": (143,) * 2},
    "amr_bio": {"dev": (500,) * 2},
    "agenda": {"dev": (1_000,) * 2, "test": (1_000,) * 2},
    "ent_desc": {"test": (11_081,) * 2},
}


@pytest.mark.parametrize("name", PUBLISHED_COUNTS)
def test_real_datasets_have_their_published_counts(real_data, capsys, caplog, name):
    statistics = json.loads(run_data_command(capsys, "stats", name, "--json"))
    counts = {split: (row["graphs"], row["texts"]) for split, row in statistics.items()}
    assert counts.items() >= PUBLISHED_COUNTS[name].items()
    assert "published" not in caplog.text, "a fingerprint in the catalogue is out of date"
    if name == "pathquestions":
        assert statistics["test"]["graphs_in_train"] == 911


def test_show_with_model_adds_input_ids(tmp_path, write_files, capsys):
    from transformers import AutoTokenizer

    from tests.support.tiny_backbones import save_tiny_t5

    model = str(save_tiny_t5(tmp_path / "t5"))
    file = write_files(tmp_path, {"a.csv": build_csv("Ada")}) / "a.csv"
    record = json.loads(run_data_command(capsys, "show", str(file), "--model", model))
    tokenizer = AutoTokenizer.from_pretrained(model)
    assert tokenizer.decode(record["input_ids"], skip_special_tokens=True) == "Ada is here"
