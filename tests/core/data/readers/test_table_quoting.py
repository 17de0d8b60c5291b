"""Unescaped quotes and separators in tables."""

import pytest

from g2t_core.graph import Example, Graph

HEADER = ("id", "head", "relation", "tail", "text")
STRAY_QUOTE_ROWS = [
    ("1", "Echo", "motto", '"Sail on', "Echo says so."),
    ("2", "Ada", "job", "pilot", "Ada flies."),
    ("3", "Pipe", "width", '3"', "Pipe is thin."),
]


def join_rows(rows, separator=","):
    return "".join(f"{separator.join(row)}\n" for row in (HEADER, *rows))


@pytest.mark.parametrize("step", [1, 2])
def test_stray_quotes_in_tsv_belong_to_the_values(parse_file, step):
    rows = STRAY_QUOTE_ROWS[::step]
    expected = [Example(Graph((row[1:4],)), row[4:]) for row in rows]
    assert parse_file("a.tsv", join_rows(rows, "\t")) == expected


def test_stray_quotes_within_one_tsv_row_belong_to_the_values(parse_file):
    (example,) = parse_file("a.tsv", join_rows([("1", "Pipe", '"width', '3"', "Thin.")], "\t"))
    assert example == Example(Graph((("Pipe", '"width', '3"'),)), ("Thin.",))


@pytest.mark.parametrize("separator", ",;")
def test_stray_quotes_in_csv_are_rejected(get_error_message, separator):
    message = get_error_message("a.csv", join_rows(STRAY_QUOTE_ROWS, separator))
    assert message.startswith("a.csv, line 2: a quote opens here and closes in the row on line 4")


def test_quoted_text_may_have_lines_with_commas(parse_file):
    text = "Ada flies, sails, rows, and swims.\nShe likes red, green, blue, white, and grey."
    (example,) = parse_file("a.csv", join_rows([("1", "Ada", "job", "pilot", f'"{text}"')]))
    assert example.texts == (text,)


@pytest.mark.parametrize(
    ("row", "value"),
    [
        ("1,Ada,home,Orle, Veldora", "Orle, Veldora"),
        ("1,Orle,population,48,300", "48,300"),
        ("1,Kettle,price,$1,299.50,", "$1,299.50"),
        ("1,Voss, Mira,job,pilot", "Voss, Mira"),
    ],
)
def test_value_split_into_the_text_column_is_rejected(get_error_message, row, value):
    assert get_error_message("a.csv", join_rows([(row,)])).startswith(
        f"a.csv, line 2: {value!r} seems"
    )


@pytest.mark.parametrize(
    "table",
    [
        "head,relation,tail,text,note\nAda,job,pilot,Ada flies, mostly at night.\n",
        "head,relation,tail,note\nOrle,population,48,300\n",
    ],
)
def test_value_split_into_an_ignored_column_is_reported(parse_file, caplog, table):
    parse_file("a.csv", table)
    assert "may be one value that needs double quotes, such as on line 2" in caplog.text


@pytest.mark.parametrize(
    "row", ["1,Ada,age,36, Ada is 36.", "1,Ada,age,36,100 people know Ada.", "1,200,300,400,Hi"]
)
def test_row_that_only_resembles_a_split_is_read(parse_file, caplog, row):
    (example,) = parse_file("a.csv", join_rows([(row,)]))
    assert example.texts == (row.split(",")[-1].strip(),)
    assert not caplog.text
