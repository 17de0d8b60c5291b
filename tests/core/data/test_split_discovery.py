"""Splits that consist of several files."""

import pytest

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.split_discovery import find_split_files, read_splits
from g2t_core.errors import UserError


def format_entries(heads, *texts):
    """Return WebNLG XML with one entry for each head; each text is (language tag, content)."""
    lexes = "".join(f'<lex lang="{tag}">{text}</lex>' for tag, text in texts)
    entries = "".join(f"<entry><mtriple>{head} | r | x</mtriple>{lexes}</entry>" for head in heads)
    return f"<benchmark>{entries}</benchmark>"


@pytest.fixture
def load_split(tmp_path):
    def write_and_load(files, split="test", language=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        splits = read_splits(find_split_files(tmp_path), [split], ReadConfig(language))
        return [(example.graph.names[0], *example.texts) for example in splits[split]]

    return write_and_load


ONE = ("", "One.")
TWO = ("", "Two.")
RUSSIAN = ("ru", "Раз.")


def test_overlapping_files_give_the_most_complete_one(load_split, caplog):
    files = {
        "test/no_lex.xml": format_entries("cbaa"),
        "test/unseen_with_lex.xml": format_entries("c", ONE),
        "test/with_lex.xml": format_entries("aabc", ONE),
    }
    assert load_split(files) == [(head, "One.") for head in "aabc"]
    assert "no_lex.xml: 4 of its 4 graph(s) are also in with_lex.xml" in caplog.text


def test_partly_overlapping_files_give_each_graph_once(load_split):
    files = {"test/1.xml": format_entries("abc", ONE), "test/2.xml": format_entries("cd", ONE)}
    assert [head for head, _ in load_split(files)] == list("abcd")


def test_files_with_the_same_graphs_merge_their_references(load_split):
    files = {"test/1.xml": format_entries("ab", ONE), "test/2.xml": format_entries("ab", TWO)}
    assert load_split(files) == [("a", "One.", "Two."), ("b", "One.", "Two.")]


@pytest.mark.parametrize(("heads", "text"), [("ab", TWO), (["a", *range(30)], ONE)])
def test_incidental_repeats_between_files_are_kept(load_split, caplog, heads, text):
    files = {
        "test/1.xml": format_entries(["a", *range(100, 140)], ONE),
        "test/2.xml": format_entries(heads, text),
    }
    assert len(load_split(files)) == 41 + len(heads)
    assert not caplog.text


def test_webnlg_3_test_directory_gives_the_generation_task(load_split, caplog):
    files = {
        "test/rdf-to-text-generation-test-data-with-refs-en.xml": format_entries("ab", ONE),
        "test/rdf-to-text-generation-test-data-without-refs-en.xml": format_entries("ab"),
        "test/rdf-to-text-generation-test-instance-types-en.json": '{"Id1": "type1"}',
        "test/semantic-parsing-test-data-with-refs-en.xml": format_entries("cca", TWO),
    }
    assert load_split(files) == [("a", "One."), ("b", "One.")]
    assert "semantic-parsing-test-data-with-refs-en.xml: skipping" in caplog.text


def test_webnlg_2_release_directory_gives_its_xml(load_split):
    files = {"xml/test/a.xml": format_entries("a", ONE), "json/release_test.json": "{}"}
    assert load_split(files) == [("a", "One.")]


def test_directory_of_datasets_is_rejected_with_their_names(load_split):
    with pytest.raises(UserError, match="subdirectories: en, ru"):
        load_split({f"{language}/test/a.xml": format_entries("a") for language in ("en", "ru")})


def test_all_splits_use_the_language_that_they_share(load_split, caplog):
    files = {f"dev/{head}.xml": format_entries(head, ("en", "One."), RUSSIAN) for head in "ab"}
    files["test/c.xml"] = format_entries("c", RUSSIAN)
    assert load_split(files, "dev") == [("a", "Раз."), ("b", "Раз.")]
    (message,) = caplog.messages
    assert "reading language 'ru' and skipping 2 value(s) in en" in message


@pytest.mark.parametrize("language", [None, "ru"])
def test_files_without_a_shared_language_are_rejected(load_split, language):
    files = {"dev/a.xml": format_entries("a", RUSSIAN), "test/b.xml": format_entries("b", ONE)}
    with pytest.raises(UserError, match=r"b\.xml has texts only in en, not in ru"):
        load_split(files, language=language)
