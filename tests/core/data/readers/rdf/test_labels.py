import pytest

from g2t_core.errors import UserError


@pytest.mark.parametrize(
    ("labels", "language", "expected"),
    [
        ('"R"@ru, "M"@mul', None, "M"),
        ('"D"@de, "U"', None, "U"),
        ('"M"@mul, "E"@en', None, "E"),
        ('"G"@en-GB, "E"@EN', None, "E"),
        ('"E"@en, "M"@mul, "D"@de-CH', "de", "D"),
        ('"E"@en, "U", "M"@mul', "de", "M"),
        ('"R"@ru, "E"@en', "de", "E"),
        ('"R"@ru', "de", "R"),
    ],
)
def test_label_falls_back_to_neutral_then_english_then_any_language(
    read_graphs, labels, language, expected
):
    turtle = f':a rdfs:label {labels} ; :r "x"@de .'
    assert read_graphs(turtle, language=language) == [[f"{expected} | r | x"]]


def test_reference_texts_never_fall_back(read_examples, caplog):
    turtle = ':a :r 1 ; rdfs:comment "One."@en . :b :r "zwei"@de ; rdfs:comment "Zwei."@de .'
    assert [example.texts for example in read_examples(turtle)] == [("One.",), ()]
    assert "skipping 1 value(s) in de" in caplog.text
    assert "1 name(s) or value(s) do not exist in 'en'" in caplog.text


def test_file_in_one_language_is_read_without_warning(read_examples, caplog):
    (example,) = read_examples(':a rdfs:label "A" ; :r "rot"@de ; rdfs:comment "Rot."@de .')
    assert (example.graph.triples, example.texts) == ((("A", "r", "rot"),), ("Rot.",))
    assert not caplog.records


def test_absent_language_is_rejected(read_examples):
    with pytest.raises(UserError, match="no value in language 'fr', only in de"):
        read_examples(':a :r "rot"@de .', language="fr")
