import csv
import io
import json
import random
from pathlib import Path

import pytest

from g2t_platform.ratings.results import compute_krippendorff_alpha
from tests.support.workbooks import add_sheet, build_workbook

GRAPH_COUNT = 12
SHEET = Path("study/sheets/rater-1.csv")


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def format_csv(table, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(table)
    return text.getvalue()


def fill_ratings(path):
    """Return the table at `path` with high ratings for good texts and low ones for the others."""
    header, *body = read_rows(path)
    return [header, *([*row[:3], *("543" if "good" in row[2] else "241")] for row in body)]


@pytest.fixture
def study(g2t):
    """Exports a study to the directory `study`; the value is the command without --output."""
    graphs = [
        {"triples": [[f"=SUM(A{n})", "is", 'é;=1+1 "x"'], ["@b", "r", "c"]]}
        for n in range(GRAPH_COUNT)
    ]
    Path("graphs.jsonl").write_text("\n".join(map(json.dumps, graphs)))
    Path("system_a.txt").write_text("".join(f"+good, {n}\n" for n in range(GRAPH_COUNT)))
    Path("system_b.txt").write_text("".join(f"-poor {n}\n" for n in range(GRAPH_COUNT)))
    command = ["ratings", "export", "system_a.txt", "system_b.txt", "--data", "graphs.jsonl"]
    assert not g2t(*command, "--output", "study").error
    return command


@pytest.fixture
def import_ratings(g2t, study):
    """A function that imports the study and returns its JSON results."""
    return lambda: json.loads(g2t("ratings", "import", "study", "--json").out)


def test_sheets_are_blind_shuffled_and_blank(study):
    sheets = [read_rows(path)[1:] for path in sorted(SHEET.parent.iterdir())]
    assert len({tuple(row[0] for row in sheet) for sheet in sheets}) == 3
    for sheet in sheets:
        assert sorted(sheet) == sorted(sheets[0])
        assert len(sheet) == 2 * GRAPH_COUNT
        assert {"good" in row[2] for row in sheet[::2]} == {True, False}
        assert all(row[3:] == ["", "", ""] for row in sheet)
        assert all(f"(A{row[2].split()[1]})" in row[1] for row in sheet)
    assert "system_a" not in SHEET.read_text("utf-8") + Path("study/instructions.txt").read_text()


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_parses_as_a_formula_with_any_separator(study, separator):
    with SHEET.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_import_reports_means_p_values_and_agreement(g2t, study, import_ratings):
    for path in SHEET.parent.iterdir():
        path.write_text(format_csv(fill_ratings(path)), "utf-8")
    results = import_ratings()
    assert results["fluency"]["means"] == {"system_a.txt": 5, "system_b.txt": 2}
    assert results["authenticity"]["means"] == {"system_a.txt": 3, "system_b.txt": 1}
    assert (results["fluency"]["alpha"], results["grammar"]["alpha"]) == (1, None)
    assert results["fluency"]["p"]["system_b.txt"] < 0.01 < results["grammar"]["p"]["system_b.txt"]
    table = g2t("ratings", "import", "study").out.splitlines()
    assert table[1].split() == ["system_a.txt", "5.00", "4.00", "3.00"]


ENCODERS_BY_DIALECT = {
    "semicolons in Windows-1252": lambda table: format_csv(table, ";").encode("cp1252"),
    "tabs": lambda table: format_csv(table, "\t").encode(),
    "a title and empty rows": lambda table: format_csv(
        [["Title"], [], table[0], [""] * 6, *table[1:]]
    ).encode(),
    "sorted, in capitals": lambda table: (
        format_csv([table[0], *sorted(table[1:])]).upper().encode()
    ),
    "columns moved, with notes": lambda table: format_csv(
        [[*row[::-1], "note"] for row in table]
    ).encode(),
    "decimal commas": lambda table: format_csv(
        [table[0], *([*row[:3], *(f"{value},0" for value in row[3:])] for row in table[1:])], ";"
    ).encode(),
}


@pytest.mark.parametrize("dialect", ENCODERS_BY_DIALECT)
def test_results_are_independent_of_csv_dialect(study, import_ratings, dialect):
    SHEET.write_bytes(ENCODERS_BY_DIALECT[dialect](fill_ratings(SHEET)))
    fluency = import_ratings()["fluency"]
    assert (fluency["means"], fluency["graphs"]) == (
        {"system_a.txt": 5, "system_b.txt": 2},
        GRAPH_COUNT,
    )


def test_ratings_of_an_incompletely_rated_graph_do_not_bias_means(study, import_ratings):
    header, *body = read_rows(SHEET)
    strict = [[*row[:3], 1, 1, 1] for row in body if "good" in row[2]]
    SHEET.with_name("rater-2.csv").write_text(format_csv([header, *strict]), "utf-8")
    SHEET.write_text(format_csv(fill_ratings(SHEET)), "utf-8")
    assert import_ratings()["grammar"]["means"] == {"system_a.txt": 4, "system_b.txt": 4}


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda row: [*row[:3], 6, 1, 1], "fluency must be 1 to 5 or empty, not '6'"),
        (lambda row: [*row[:4], "4-May"], "grammar must be 1 to 5"),
        (lambda row: ["bcd", *row[1:]], "'bcd' is not in this study's key"),
        (lambda row: [*row[:3], 1, 1, 1], "is rated twice"),
        (lambda row: [*row[:3], "", *row[3:]], "7 values for 6 columns"),
    ],
)
def test_invalid_row_error_names_file_and_line(g2t, study, modify, message):
    header, first, *_ = fill_ratings(SHEET)
    SHEET.write_text(format_csv([header, first, modify(first)]), "utf-8")
    error = g2t("ratings", "import", "study").error
    assert f"{SHEET}, line 4: " in error
    assert message in error


def test_blank_sheets_wrong_directories_and_other_formats_are_rejected(g2t, study):
    assert "no ratings in" in g2t("ratings", "import", "study").error
    assert "is not empty" in g2t(*study, "--output", "study").error
    assert "not a directory that" in g2t("ratings", "import", SHEET).error
    SHEET.with_suffix(".ods").write_bytes(b"PK\0")
    assert "rater-1.ods cannot be read" in g2t("ratings", "import", "study").error


def test_workbook_gives_the_same_result_as_its_csv(g2t, import_ratings):
    header, *body = fill_ratings(SHEET)
    blank_sheet = SHEET.read_bytes()
    SHEET.write_text(format_csv([header, *body]), "utf-8")
    expected = import_ratings()
    SHEET.write_bytes(blank_sheet)
    workbook = build_workbook([["criterion", "meaning"], ["Fluency", "reads well"]], "Notes")
    rows = [[*row[:2], "#NAME?", *map(int, row[3:])] for row in body]
    sheet = add_sheet(workbook, "Ratings", [header, *rows])
    workbook.save(SHEET.with_suffix(".xlsx"))
    assert import_ratings() == expected
    sheet["D2"] = "#REF!"
    workbook.save(SHEET.with_suffix(".xlsx"))
    assert "line 2: cell D2 has the error #REF!" in g2t("ratings", "import", "study").error


def test_equal_texts_are_rated_once_and_seeds_alternate(g2t, study):
    systems = ["system_a.txt", "system_a.txt,system_b.txt", "--data", "graphs.jsonl"]
    g2t("ratings", "export", *systems, "--output", "seeds", "--raters", "1", "--graphs", "10")
    sheet = Path("seeds/sheets/rater-1.csv")
    assert len(read_rows(sheet)) == 1 + 15
    sheet.write_text(format_csv(fill_ratings(sheet)), "utf-8")
    means = json.loads(g2t("ratings", "import", "seeds", "--json").out)["fluency"]["means"]
    assert list(means.values()) == [5, 3.5]


def test_alpha_matches_krippendorffs_worked_example():
    """Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability"."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    alpha = compute_krippendorff_alpha([[*map(int, unit)] for unit in units])
    assert alpha == pytest.approx(0.849, abs=5e-4)


def fill_randomly(path, seed):
    """Return the table at `path` with ratings that depend on `seed` and the row's id alone."""
    header, *body = read_rows(path)
    return [
        header,
        *([*row[:3], *random.Random(f"{seed}{row[0]}").choices("12345", k=3)] for row in body),
    ]


def write_sheet(name, table, separator=","):
    SHEET.with_name(name).write_text(format_csv(table, separator), "utf-8")


COPIES = {
    "rater-1 (1).csv": lambda table: table,
    "from the mail.csv": lambda table: [row[::-1] for row in table],
    "rater-4.csv": lambda table: table,
    "draft.csv": lambda table: [*table[:9], *(row[:3] for row in table[9:])],
    "first rows.csv": lambda table: table[:15],
    "reversed.csv": lambda table: [table[0], *table[:0:-1]],
    "Copy of rater-1.csv": lambda table: [table[0], *sorted(table[1:])],
}


@pytest.mark.parametrize("name", COPIES)
def test_copy_of_a_sheet_does_not_change_the_results(import_ratings, caplog, name):
    table = fill_randomly(SHEET, seed=1)
    write_sheet("rater-1.csv", table)
    write_sheet("rater-2.csv", fill_randomly(SHEET.with_name("rater-2.csv"), seed=2))
    expected = import_ratings()
    write_sheet(name, COPIES[name](table), ";")
    assert import_ratings() == expected
    assert "they count as one rater" in caplog.text


@pytest.mark.parametrize(
    ("names", "order_rows"),
    [(["ratings.csv", "ratings (1).csv"], list), (["rater-1.csv", "rater-2.csv"], sorted)],
)
def test_raters_with_equal_ratings_are_counted_separately(import_ratings, names, order_rows):
    tables = [fill_randomly(SHEET.with_name(f"rater-{n}.csv"), seed=1) for n in (1, 2)]
    for name, (header, *body) in zip(names, tables, strict=True):
        write_sheet(name, [header, *order_rows(body)])
    assert import_ratings()["fluency"]["alpha"] == 1


def test_raters_who_filled_the_same_sheet_are_counted_separately(import_ratings, caplog):
    write_sheet("ada.csv", fill_randomly(SHEET, seed=1))
    write_sheet("bo.csv", fill_randomly(SHEET, seed=2))
    assert import_ratings()["fluency"]["alpha"] is not None
    assert "they count as two raters" in caplog.text


@pytest.mark.parametrize(
    "modify",
    [lambda body: [[*body[0][:3], *"333"], *body[1:]], sorted],
    ids=["revised", "sorted"],
)
def test_ambiguous_copy_is_rejected(g2t, study, modify):
    header, *body = fill_ratings(SHEET)
    write_sheet("rater-1.csv", [header, *body])
    write_sheet("final version.csv", [header, *modify(body)])
    assert "final version.csv seems to be a copy of" in g2t("ratings", "import", "study").error


def test_stray_quotes_in_notes_do_not_hide_ratings(g2t, study):
    header, *body = fill_ratings(SHEET)
    notes = ['"odd', "fine", '12"']
    lines = [[row[0], *row[3:], note] for row, note in zip(body, notes, strict=False)]
    SHEET.write_text("\n".join(map(",".join, [["id", *header[3:], "note"], *lines])), "utf-8")
    assert "line 2: a quote opens here" in g2t("ratings", "import", "study").error
