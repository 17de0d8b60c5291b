import zipfile

import pytest

from g2t_core.data.readers import read_examples
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

TRIPLES = "Ada | born in | Oslo < TSP > Oslo | motto | a | b\nBo | is | Bo <\xa0TSP > Bo | is | \n"


@pytest.fixture
def split_directory(tmp_path):
    (tmp_path / "train-entity.txt").write_text("Ada <SEP>  <SEP> Oslo\n <SEP> Bo\n")
    (tmp_path / "train.surface.pp.txt").write_bytes(b"Ada is\rfrom Oslo .\nBo is .\n\n")
    return tmp_path


def test_zipped_triples_are_aligned_with_entities_and_texts(split_directory, caplog):
    with zipfile.ZipFile(split_directory / "train-triples.txt.zip", "w") as archive:
        archive.writestr("__MACOSX/._train-triples.txt", "x")
        archive.writestr("train-triples.txt", TRIPLES)
    triples = (("Ada", "born in", "Oslo"), ("Oslo", "motto", "a | b"))
    assert list(read_examples(split_directory / "train-triples.txt.zip")) == [
        Example(Graph(triples, ("Ada", "Oslo")), ("Ada is\rfrom Oslo .",)),
        Example(Graph((("Bo", "is", "Bo"),), ("Bo",)), ("Bo is .",)),
    ]
    assert "skipping 1 triples" in caplog.text


def test_missing_triples_file_gives_entity_only_graphs(split_directory, caplog):
    assert [
        example.graph.names for example in read_examples(split_directory / "train-entity.txt")
    ] == [
        ("Ada", "Oslo"),
        ("Bo",),
    ]
    assert "entities only" in caplog.text


def test_files_of_different_lengths_are_rejected(split_directory):
    (split_directory / "train-triples.txt").write_text("a | r | b\n")
    with pytest.raises(UserError, match=r"line 2: train-triples\.txt ends here"):
        list(read_examples(split_directory / "train-triples.txt"))
