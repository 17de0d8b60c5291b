import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from g2t_core.graph import Example, Graph

CLEAN = "id,head,relation,tail,text\n1,Ada,code,007,Hi.\n2,Bo,in,NA,Yo.\n1,Oslo,size,1.50,\n"
EXAMPLES = [
    Example(Graph((("Ada", "code", "007"), ("Oslo", "size", "1.50"))), ("Hi.",)),
    Example(Graph((("Bo", "in", "NA"),)), ("Yo.",)),
]
TABLE_VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", ", "),
    "title": "My graphs,,,,\n,,,,\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "other names": CLEAN.replace("id,head,relation,tail", "ID,Subject , PREDICATE,Object"),
    "empty rows and column": CLEAN.replace("\n", ",\n,,,,,\n"),
    "index column": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.split())),
    "short row": CLEAN.replace("1.50,", "1.50"),
    "text on every row": CLEAN.replace("1.50,", "1.50,Hi."),
    "text on its own row": CLEAN.replace("Yo.", "\n2,,,,Yo."),
    "joined files": CLEAN.replace("2,Bo", "\ufeffid,head,relation,tail,text\n2,Bo"),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_rows_with_one_id_form_a_graph_with_unchanged_values(parse_file, variant):
    assert parse_file("a.csv", TABLE_VARIANTS[variant]) == EXAMPLES


def test_without_ids_each_subject_forms_a_graph(parse_file):
    examples = parse_file("a.csv", "head,relation,tail\nZoë,a,1\nBo,b,2\nZoe\u0308,c,3\n")
    assert [[tail for *_, tail in example.graph.triples] for example in examples] == [
        ["1", "3"],
        ["2"],
    ]


def test_several_texts_come_from_rows_and_columns(parse_file):
    (example,) = parse_file("a.csv", "head,relation,tail,text1,Text 2\nA,r,b,x,y\nA,r,c,z,\n")
    assert example.texts == ("x", "y", "z")


def test_tsv_quotes_may_be_unescaped(parse_file):
    rows = [('"Weird Al" Y', "height", '6" tall'), ('"Tis', "is", "open"), ("Bo", "is", "last")]
    examples = parse_file("a.tsv", "head\trelation\ttail\n" + "\n".join(map("\t".join, rows)))
    assert [example.graph.triples[0] for example in examples] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nAda,knows,Bo\n", "line 2: expected a header with the columns head, relation, tail"),
        ("head,relation,tail,Head\n", "line 1: two columns could be the head"),
        (CLEAN + "3,Cy,in,,Hm.\n", "line 5: the row has no tail"),
        (CLEAN + ",Cy,in,Rome,\n", "line 5: the row has no id"),
        (CLEAN + "3,Cy,in,Rome,Cy, in Rome.\n", "line 5: the row has 6 values for 5 columns"),
        (CLEAN + '3,"Cy,in,Rome,\n4,Di,in,Rome,\n', "line 5: a quote is never closed"),
        (CLEAN + '3,"Cy" X,in,Rome,\n', "line 5: text follows a closing quote"),
        (CLEAN + '3,Cy,in,Rome,"a\nb"\n4,,,,Hm.\n', "line 7: '4' has no triples"),
    ],
)
def test_invalid_row_error_has_line_and_cause(get_error_message, content, message):
    assert get_error_message("a.csv", content).startswith(f"a.csv, {message}")


cell_values = st.text('aŁ0 ,;|"\t\n', min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(cell_values, cell_values, cell_values), min_size=1), st.sampled_from(",;\t")
)
def test_output_of_the_csv_module_round_trips(parse_file, triples, separator):
    file = io.StringIO()
    rows = [("id", "head", "relation", "tail"), *(("g", *triple) for triple in triples)]
    csv.writer(file, delimiter=separator).writerows(rows)
    assert parse_file("a.csv", file.getvalue()) == [Example(Graph(tuple(triples)))]
