import pytest

from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph


def format_entry(*triples, children=""):
    lines = "".join(f"<mtriple>{triple}</mtriple>\n" for triple in triples)
    return f"<entry>\n<modifiedtripleset>{lines}</modifiedtripleset>{children}</entry>"


def test_entity_names_are_normalized_and_relations_are_unchanged(parse_file):
    children = "<otriple>x | y | z</otriple><lex>R&amp;D\n  lab.</lex><lex/>"
    xml = format_entry(
        'New_Port | cityServed_by | "a|b"', 'X | says | "Hi" or "Bye"', children=children
    )
    triples = (("New Port", "cityServed_by", "a|b"), ("X", "says", '"Hi" or "Bye"'))
    assert parse_file("a.xml", xml) == [Example(Graph(triples), ("R&D lab.",))]


def test_entries_without_texts_and_enriched_entries_are_read(parse_file):
    lex = (
        "<lex><striple>a | r | b</striple><text>A r b.</text><template>AGENT r b.</template></lex>"
    )
    examples = parse_file(
        "a.xml", f"<b>{format_entry('a | r | b')}{format_entry('a | r | b', children=lex)}</b>"
    )
    assert [example.texts for example in examples] == [(), ("A r b.",)]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (
            format_entry("a | r | b", "a | r"),
            "line 3: a triple is 'head | relation | tail', not 'a | r'",
        ),
        ("\n" + format_entry(), "line 2: the <entry> has no <mtriple>"),
        (format_entry("R&D | r | b"), "line 2: bad XML"),
        ("<b>" + format_entry("a | r | b"), "line 3: bad XML"),
        ("<b><lex>Lost.</lex></b>", "line 1: <lex> is outside any <entry>"),
        ('<?xml version="1.0" encoding="nope"?><b/>', "line 1: unknown encoding"),
    ],
)
def test_invalid_entry_error_has_line_and_cause(get_error_message, xml, message):
    assert get_error_message("a.xml", xml).startswith(f"a.xml, {message}")


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY e "x">]', '[<!ENTITY e SYSTEM "secret">]', 'SYSTEM "secret"']
)
def test_entities_are_neither_expanded_nor_fetched(get_error_message, tmp_path, doctype):
    (tmp_path / "secret").write_text('<!ENTITY e "x">')
    xml = f"<!DOCTYPE entry {doctype}>" + format_entry("a | r | b&e;")
    assert "XML entities are not expanded" in get_error_message("a.xml", xml)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("english", ['lang="en"', 'lang=""', 'xml:lang="en-GB"'])
def test_one_language_is_read(parse_file, tmp_path, caplog, english, encoding):
    xml = format_entry("a | r | b", children=f'<lex lang="ru">Да.</lex><lex {english}>Yes.</lex>')
    assert parse_file("a.xml", xml.encode(encoding))[0].texts == ("Yes.",)
    assert "reading language 'en' and skipping 1 value(s) in ru" in caplog.text
    assert next(read_examples(tmp_path / "a.xml", ReadConfig(language="ru"))).texts == ("Да.",)
    with pytest.raises(UserError, match="no value in language 'de'"):
        next(read_examples(tmp_path / "a.xml", ReadConfig(language="de")))


def test_otriple_in_the_modified_set_is_read(parse_file, caplog):
    xml = (
        "<entry><originaltripleset><otriple>x | y | z</otriple></originaltripleset>"
        "<modifiedtripleset><otriple>a | r | b</otriple></modifiedtripleset>"
        "<lex><template>AGENT r b.</template></lex><lex><text>A r b.</text></lex></entry>"
    )
    assert parse_file("a.xml", xml) == [Example(Graph((("a", "r", "b"),)), ("A r b.",))]
    assert not caplog.text


def test_unknown_element_of_an_entry_is_reported(parse_file, caplog):
    parse_file("a.xml", format_entry("a | r | b", children="<caption>A r b.</caption>"))
    assert "ignoring the element(s) <caption>" in caplog.text
