"""How rows are grouped into graphs, and what is reported about the other columns."""

import pytest

ROWS = "1,Ada,job,pilot,Ada flies from Oslo.\n1,Oslo,mayor,Ada,\n2,Ada,hobby,chess,Ada plays.\n"
HEADER = "id,head,relation,tail,text\n"


def count_triples(examples):
    return [len(example.graph.triples) for example in examples]


@pytest.mark.parametrize(
    "name", ["graph_id", "Graph ID", "graphId", "graph", "eid", "example_id", "Entry-ID"]
)
def test_graph_id_column_groups_rows_without_warning(parse_file, caplog, name):
    examples = parse_file("a.csv", f"{name},head,relation,tail,text\n{ROWS}")
    assert [example.graph.triples[-1][2] for example in examples] == ["Ada", "chess"]
    assert not caplog.text


def test_graph_id_takes_precedence_over_id(parse_file, caplog):
    rows = "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.splitlines()))
    assert count_triples(parse_file("a.csv", f"id,graph_id,head,relation,tail,text\n{rows}")) == [
        2,
        1,
    ]
    assert "ignoring the column(s) 'id'; rows are grouped by 'graph_id'" in caplog.text


@pytest.mark.parametrize("name", ["subject_id", "doc_id", "uuid", "ItemID"])
def test_ambiguous_id_is_rejected_if_it_changes_the_grouping(get_error_message, name):
    message = get_error_message("a.csv", f"{name},head,relation,tail,text\n{ROWS}")
    assert message.startswith(f"a.csv, line 3: the columns '{name}' and 'head' group the rows")


@pytest.mark.parametrize(("name", "ids"), [("subject_id", "778"), ("row_id", "123")])
def test_id_that_does_not_identify_graphs_is_reported(parse_file, caplog, name, ids):
    table = "{},head,relation,tail\n{},Ada,a,b\n{},Ada,c,d\n{},Bo,e,f\n".format(name, *ids)
    assert count_triples(parse_file("a.csv", table)) == [2, 1]
    assert f"'{name}'; rows are grouped by 'head'" in caplog.text


def test_id_that_numbers_rows_is_reported(parse_file, caplog):
    assert count_triples(
        parse_file("a.csv", f"{HEADER}1,Ada,a,b,Ada is b and d.\n2,Ada,c,d,\n")
    ) == [1, 1]
    assert "each row has its own id" in caplog.text


@pytest.mark.parametrize(
    ("name", "expected"), [("Sentence", ("Hi.",)), ("description", ()), ("reference", ())]
)
def test_text_column_is_read_or_reported(parse_file, caplog, name, expected):
    (example,) = parse_file("a.csv", f"head,relation,tail,{name}\nAda,job,pilot,Hi.\n")
    assert example.texts == expected
    assert (repr(name) in caplog.text) == (not expected)


@pytest.mark.parametrize(
    ("appended", "message"),
    [
        (HEADER + "1,Ada,age,36,\n", "line 6: id '1' was already used on line 2"),
        (HEADER + "2,Bo,age,36,\n", "line 6: id '2' was already used on line 4"),
        ("1,Bo,age,36,Bo is 36.\n", "line 5: id '1' was already used on line 2"),
        ("id,subject,predicate,object,text\n", "line 5: this header"),
        ("head,relation,tail\n", "line 5: this header"),
        ("ID,Kopf,Bezug,Ziel,Text\n", "line 5: this header"),
    ],
)
def test_concatenated_tables_do_not_merge_graphs(get_error_message, appended, message):
    assert get_error_message("a.csv", HEADER + ROWS + appended).startswith(f"a.csv, {message}")


def test_repeated_header_with_new_ids_is_skipped(parse_file, caplog):
    table = f"{HEADER}{ROWS}\ufeff{HEADER.upper()}3,Bo,age,36,\n"
    assert count_triples(parse_file("a.csv", table)) == [2, 1, 1]
    assert not caplog.text


@pytest.mark.parametrize(("head", "has_warning"), [("Oslo", False), ("Bo", True)])
def test_separated_rows_are_reported_if_they_share_no_entity(parse_file, caplog, head, has_warning):
    assert count_triples(parse_file("a.csv", f"{HEADER}{ROWS}1,{head},age,36,\n")) == [3, 1]
    assert ("may be unrelated" in caplog.text) == has_warning


def test_rows_above_the_header_are_reported(parse_file, caplog):
    parse_file("a.csv", f"A title\n0,Bo,age,36\n{HEADER}{ROWS}")
    assert "ignoring 1 row(s) above the header on line 3" in caplog.text


@pytest.mark.parametrize("head", ["ADA", "Ada.", "Ａｄａ"])
def test_heads_with_almost_equal_spelling_are_reported(parse_file, caplog, head):
    assert count_triples(parse_file("a.csv", f"head,relation,tail\nAda,a,b\n{head},c,d\n")) == [
        1,
        1,
    ]
    assert f"'Ada' on line 2 and {head!r} on line 3 are read as separate graphs" in caplog.text
