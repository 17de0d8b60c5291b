"""Tables with one entity on each row."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from g2t_core.data.readers import read_examples, resolve_columns
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

HEADER = "sku,name,brand,price,colour,description\n"
ROWS = "007,Kettle,Altura,74.90,blue,The Kettle is blue.\n008,Toaster,,39,red,\n"
CLEAN = HEADER + ROWS
KETTLE = (("Kettle", "brand", "Altura"), ("Kettle", "price", "74.90"), ("Kettle", "colour", "blue"))
EXAMPLES = [
    Example(Graph(KETTLE), ("The Kettle is blue.",)),
    Example(Graph((("Toaster", "price", "39"), ("Toaster", "colour", "red")))),
]
TABLE_VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Catalogue, spring\n\n" + CLEAN.replace(",", ";"),
    "metadata": "Title,Catalogue\nName,Ada\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("red,", "red"),
    "index column": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "joined files": CLEAN.replace("008", f"\ufeff{HEADER}008"),
    "other names": CLEAN.replace("sku,name", "Item No.,Product Name").replace(
        "description", "Text"
    ),
    "wrapped name": CLEAN.replace("sku,name", 'sku,"product\nname"'),
}


@pytest.fixture
def read_table(tmp_path):
    """A function that reads CSV content with the given `read.*` settings."""

    def write_and_read(content, config=None, **settings):
        (tmp_path / "a.csv").write_text(content, "utf-8")
        return list(read_examples(tmp_path / "a.csv", config or ReadConfig(**settings)))

    return write_and_read


@pytest.fixture
def train_on(tmp_path):
    """A function that returns the settings that a model stores for CSV content."""

    def resolve_config(content, **settings):
        (tmp_path / "train.csv").write_text(content, "utf-8")
        return resolve_columns(tmp_path / "train.csv", ReadConfig(**settings))

    return resolve_config


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_each_row_is_a_graph_of_its_non_empty_cells(parse_file, variant):
    examples = parse_file("a.csv", TABLE_VARIANTS[variant])
    assert examples == EXAMPLES
    assert [example.id for example in examples] == ["007", "008"]


@pytest.mark.parametrize(
    ("table", "roles"),
    [
        (CLEAN, "id: 'sku'; name: 'name'; text: 'description'; attributes: 'brand', 'price'"),
        ("brand_id,title,year\n1,Dune,1965\n1,Emma,1815\n2,Ubik,1969\n3,Kim,1901\n", "id: none"),
        ("title,name,age\nMr,Bo,36\nMs,Ada,40\n", "name: 'name'; text: none; attributes: 'title'"),
        ("brand name,model,a,b\nX,Go,1,2\nX,Up,3,4\n", "name: 'model'"),
        ("sku,name,size,price\nS1,Shirt,S,9\nS2,Shirt,M,9\n", "attributes: 'size', 'price'"),
        ("name,location,retail\nAda,Oslo,yes\n", "attributes: 'location', 'retail'"),
        ("name,description,text,a\nBo,tall,Hi.,1\n", "text: 'text'; attributes: 'description'"),
        ("city,country,area,mayor\nOslo,Norway,454,Ada\nBergen,Norway,465,Bo\n", "name: 'city'"),
        (
            "Nummer;Bezeichnung;Preis;Farbe;Beschreibung\nK1;Kanne;7,50;rot;Die Kanne ist in Rot.",
            "id: 'Nummer'; name: 'Bezeichnung'; text: 'Beschreibung'",
        ),
    ],
)
def test_inferred_roles_are_reported(parse_file, caplog, table, roles):
    parse_file("a.csv", table)
    assert roles in caplog.text


def test_given_columns_override_inference(read_table):
    first, _ = read_table(CLEAN, id_column="-", name_column="SKU", text_column="colour")
    assert (first.id, first.texts) == (None, ("blue",))
    assert [triple[:2] for triple in first.graph.triples] == [
        ("007", relation) for relation in ("name", "brand", "price", "description")
    ]


@pytest.mark.parametrize("table", [CLEAN, "head,relation,tail\nA,r,b\n"])
@pytest.mark.parametrize("role", ["id", "text"])
def test_missing_given_column_is_rejected(read_table, table, role):
    with pytest.raises(UserError, match=f"line 1: --{role}-column .* is 'blurb', but the columns"):
        read_table(table, **{f"{role}_column": "blurb"})


def test_given_columns_apply_to_triple_tables(read_table, train_on):
    settings = {"id_column": "doc", "text_column": "description"}
    table = "doc,head,relation,tail,description\nd,A,r,b,Hi.\nd,b,r,c,\n"
    (example,) = read_table(table, **settings)
    assert (example.id, len(example.graph.triples), example.texts) == ("d", 2, ("Hi.",))
    assert read_table("head,relation,tail\nA,r,b\n", train_on(table, **settings))[0].texts == ()


@pytest.mark.parametrize(
    "table",
    [
        "head,relaton,tail\nAda,job,pilot\nBo,age,36\n",
        "id,haed,relation,tail,source,text\n1,Ada,job,pilot,web,Hi.\n2,Bo,age,36,web,Yo.\n",
        "id,subject,verb,object,year\n1,Ada,likes,Bo,2001\n2,Cy,knows,Di,2002\n",
        "name,attribute,value\nAda,job,pilot\nBo,age,36\n",
        "source,target,label,weight\nAda,Bo,knows,1\nCy,Di,likes,2\n",
        "name,feature,amount\nAda,age,36\nAda,height,170\n",
        "id,Kopf,Bezug,Ziel,text\n1,Ada,Beruf,Pilotin,Hi.\n2,Bo,Alter,36,Yo.\n",
        "1,Ada,job,pilot,Ada flies.\n2,Bo,age,36,Bo is 36.\n",
        "Ada,job,pilot,wiki\nBo,hobby,chess,web\n",
        "Ada is a pilot, and flies.\nBo is 36, and sings.\n",
        "Ada,knows,Bo\n",
    ],
)
def test_mistyped_triples_and_headerless_text_are_not_read_as_wide(get_error_message, table):
    message = get_error_message("a.csv", table)
    assert message.startswith("a.csv, line 1: expected a header with the columns head, relation")
    assert "--name-column" in message


def test_given_name_column_confirms_a_wide_table(read_table):
    (example,) = read_table("name,property,value\nAda,flat,9\n", name_column="name")
    assert example.graph.triples == (("Ada", "property", "flat"), ("Ada", "value", "9"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN + "007,Pan,,5,red,\n", "line 4: the id '007' was already used on line 2"),
        (CLEAN + ",Pan,,5,red,\n", "line 4: the row has no 'sku'"),
        (CLEAN + "009,,,5,red,\n", "line 4: the row has no 'name'"),
        (CLEAN + "009,Pan,,1,200,red,\n", "line 4: the row has 7 values for 6 columns"),
        (CLEAN + "009,Pan,,#N/A,red,\n", "line 4: 'price' has the error #N/A"),
        (CLEAN + "sku,name,price\n", "line 4: this header (sku, name, price) differs"),
        (CLEAN.replace("brand", ""), "line 2: column 3 has the value 'Altura', but no name"),
        (CLEAN.replace("brand", "Name"), "line 1: both 'name' and 'Name' could be the name"),
        ("first name,last name,title\nA,B,pilot\n", "line 1: both 'first name' and 'last name'"),
        ("name,short description,long description\nA,b,c\n", "line 1: both 'short description'"),
    ],
)
def test_invalid_table_error_has_line_and_cause(get_error_message, table, message):
    assert get_error_message("a.csv", table).startswith(f"a.csv, {message}")


def test_repeated_names_and_rows_without_attributes_are_kept(parse_file, caplog):
    examples = parse_file("a.csv", "name,age\nAda,36\nAda,40\nBo,\n")
    assert [example.graph.names for example in examples] == [("Ada", "36"), ("Ada", "40"), ("Bo",)]
    assert "1 row(s) repeat an earlier name" in caplog.text
    assert "1 row(s) have a name but no attribute" in caplog.text


def test_placeholders_for_missing_values_are_skipped(parse_file, caplog):
    (example,) = parse_file("a.csv", "name,a,b,region,text\nnan,NaN,n/a,NA,NULL\n")
    assert example == Example(Graph((("nan", "region", "NA"),)))
    assert "1 row(s) have a cell such as NaN" in caplog.text


def test_filters_never_remove_a_row(read_table):
    examples = read_table(CLEAN, include_predicates=("brand",))
    assert [example.graph.names for example in examples] == [("Kettle", "Altura"), ("Toaster",)]
    with pytest.raises(UserError, match="no predicate matches 'bradn'"):
        read_table(CLEAN, include_predicates=("bradn",))


def test_excluded_column_may_have_errors(read_table):
    (example,) = read_table("name,age,cost\nAda,36,#REF!\n", exclude_predicates=("cost",))
    assert example.graph.triples == (("Ada", "age", "36"),)


def test_new_rows_get_the_order_and_spelling_of_the_training_table(read_table, train_on, caplog):
    config = train_on(CLEAN)
    caplog.clear()
    (example,) = read_table("Colour,PRICE,brand,Name,sku\nblue,74.90,Altura,Kettle,9\n", config)
    assert (example.id, example.graph.triples) == ("9", KETTLE)
    assert not caplog.text


def test_training_attributes_never_get_another_role(read_table, train_on):
    config = train_on(
        "ref,Artikel,title,description,text\n1,A,x,tall,Hi.\n", name_column="Artikel", id_column="-"
    )
    (example,) = read_table("ref,Artikel,title,description\n2,B,y,short\n", config)
    assert (example.id, example.texts) == (None, ())
    assert example.graph.names == ("B", "2", "y", "short")


def test_new_columns_are_read_and_reported(read_table, train_on, caplog):
    config = train_on("name,price ($)\nKettle,5\n")
    (example,) = read_table("id,name,price (€)\n7,Pan,6\n", config)
    assert (example.id, example.graph.triples) == ("7", (("Pan", "price (€)", "6"),))
    assert "not in the training table: 'id', 'price (€)'" in caplog.text


def test_model_of_a_wide_table_still_distinguishes_triple_tables(read_table, train_on):
    config = train_on(CLEAN)
    (example,) = read_table("id,head,relation,tail\n1,A,r,b\n1,b,r,c\n", config)
    assert len(example.graph.triples) == 2
    with pytest.raises(UserError, match="expected a header"):
        read_table("name,attribute,value\nAda,job,pilot\n", config)


cell_values = st.text('aŁ0 ,;|"\t\n', max_size=6).map(str.strip)


@settings(
    max_examples=30, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(*[cell_values] * 3), min_size=1), st.sampled_from(",;\t"))
def test_output_of_the_csv_module_round_trips(parse_file, rows, separator):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(["id", "name", "x", "y", "z"])
    writer.writerows((index, "A", *row) for index, row in enumerate(rows))
    assert [example.graph.triples for example in parse_file("a.csv", file.getvalue())] == [
        tuple(("A", key, value) for key, value in zip("xyz", row, strict=True) if value)
        for row in rows
    ]
