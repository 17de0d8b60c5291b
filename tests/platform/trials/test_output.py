def test_output_replaces_only_files_that_g2t_wrote(g2t, tiny, tmp_path):
    def train_to_directory(system, directory):
        return g2t("train", *tiny, "eval.limit=0", f"system={system}", f"output={directory}")

    def read_files(directory):
        return {path.name: path.read_bytes() for path in directory.iterdir()}

    reused_directory = tmp_path / "reused"
    new_directory = tmp_path / "new"
    user_directory = tmp_path / "user"
    train_to_directory("finetune", reused_directory)
    (reused_directory / "notes.txt").write_text("user data")
    train_to_directory("adapt", reused_directory)
    train_to_directory("adapt", new_directory)
    assert read_files(reused_directory) == read_files(new_directory) | {"notes.txt": b"user data"}

    user_directory.mkdir()
    (user_directory / "config.json").write_text("user data")
    assert "config.json is not from g2t" in train_to_directory("finetune", user_directory).error
    assert read_files(user_directory) == {"config.json": b"user data"}

    existing_file = reused_directory / "notes.txt"
    assert "cannot be a directory" in train_to_directory("adapt", existing_file).error
    backbone_directory = tiny[0].removeprefix("backbone=")
    assert "must differ from the backbone" in train_to_directory("adapt", backbone_directory).error
