"""Workbooks."""

import re
import tracemalloc
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import MAC_EPOCH

from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError
from tests.support.workbooks import add_sheet, build_workbook, edit_part

SHEET_PART = "xl/worksheets/sheet1.xml"
HEADER = ["sku", "name", "brand", "price"]
ROWS = [HEADER, ["K1", "Kettle", "Altura", 74], ["K2", "Toaster", "Altura", 39]]
NAMES = [("Kettle", "Altura", "74"), ("Toaster", "Altura", "39")]
ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


@pytest.fixture
def read_names(path):
    """A function that saves a workbook, if one is given, and returns each graph's names."""

    def save_and_read(workbook=None, **settings):
        if workbook:
            workbook.save(path)
        return [example.graph.names for example in read_examples(path, ReadConfig(**settings))]

    return save_and_read


DISPLAYED_VALUES = [
    (0.1 + 0.2, None, "0.3"),
    (4006381333931, None, "4006381333931"),
    (1234567.891, None, "1234567.891"),
    ("007", None, "007"),
    (7, "00000", "00007"),
    (7.5, "@", "7.5"),
    (True, None, "TRUE"),
    (2.675, "0.00", "2.68"),
    (1234567, "#,##0", "1,234,567"),
    (0.256, "0.0%", "25.6%"),
    (1299.5, '"$"#,##0.00', "$1,299.50"),
    (1299.5, r"#,##0.00\ [$€-407]", "1,299.50 €"),
    (1299.5, ACCOUNTING, "$1,299.50"),
    (-5, "0.00;(0.00)", "(5.00)"),
    (-5, "0.00;[Red]0.00", "-5.00"),
    (-5, '0;0 "CR"', "5 CR"),
    (-5, '[>=1000]0.0,"K";0', "-5"),
    (-0.001, "0.00", "0.00"),
    (1.5, '0.0 "kg"', "1.5 kg"),
    (15, "0 mm", "15 mm"),
    (2500000, '0.0,," million"', "2.5 million"),
    (1.25, "# ?/?", "1 1/4"),
    (12345, "0.00E+00", "1.23E+04"),
    (2125550123, "(000) 000-0000", "(212) 555-0123"),
    (date(2024, 3, 4), "d mmmm yyyy", "4 March 2024"),
    (date(2024, 3, 4), "dd.mm.yyyy", "04.03.2024"),
    (date(2024, 3, 4), "[$-407]dddd, d. mmmm yyyy", "Montag, 4. März 2024"),
    (date(2024, 3, 4), "[$-409]mmm d, yyyy;@", "Mar 4, 2024"),
    (date(2024, 3, 4), "mm-dd-yy", "2024-03-04"),  # The built-in format of the system's locale.
    (datetime(2024, 3, 4, 17, 5), "yyyy-mm-dd hh:mm", "2024-03-04 17:05"),
    (time(17, 5), "h:mm AM/PM", "5:05 PM"),
    (timedelta(hours=30, minutes=5), "[h]:mm", "30:05"),
    (CellRichText("deep ", TextBlock(InlineFont(b=True), "red")), None, "deep red"),
    ("a_x000D_\nb", None, "a\nb"),
]


@pytest.mark.parametrize("date_storage", ["1900", "1904", "iso"])
def test_values_are_read_as_displayed(read_names, date_storage):
    cases = [case for case in DISPLAYED_VALUES if case[1] != "[h]:mm" or date_storage != "iso"]
    rows = [[f"item {index}", case[:2]] for index, case in enumerate(cases)]
    workbook = build_workbook([["name", "x"], *rows])
    workbook.iso_dates = date_storage == "iso"
    if date_storage == "1904":
        workbook.epoch = MAC_EPOCH
    assert [value for _, value in read_names(workbook)] == [case[2] for case in cases]


def test_triple_table_with_merged_cells_equals_its_csv(path, parse_file):
    rows = [["id", "head", "relation", "tail", "text"], [1, "Ada", "age", 36, "Hi."]]
    workbook = build_workbook([*rows, [None, None, "job", "pilot"], [2, "Bo", "age", 40]])
    for cells in ("A2:A3", "B2:B3", "E2:E3"):
        workbook.active.merge_cells(cells)
    workbook.save(path)
    table = "id,head,relation,tail,text\n1,Ada,age,36,Hi.\n1,Ada,job,pilot,\n2,Bo,age,40,\n"
    assert list(read_examples(path)) == parse_file("a.csv", table)


def test_merged_titles_are_skipped_and_merged_values_repeated(read_names, caplog):
    workbook = build_workbook([["Catalogue"], [], HEADER, ["Kitchen"], *ROWS[1:]])
    for cells in ("A1:D1", "A4:D4", "C5:C6"):
        workbook.active.merge_cells(cells)
    assert read_names(workbook) == NAMES
    assert "skipping 2 title(s) in merged cells" in caplog.text


def test_header_of_two_rows_uses_the_lower_names(path):
    workbook = build_workbook([["sku", "name", "size"], [None, None, "w", "h"], ["K1", "A", 3, 4]])
    for cells in ("A1:A2", "B1:B2", "C1:D1"):
        workbook.active.merge_cells(cells)
    workbook.save(path)
    (example,) = read_examples(path)
    assert example.graph.triples == (("A", "w", "3"), ("A", "h", "4"))


def test_table_may_start_anywhere_below_a_title(read_names):
    rows = [["Catalogue", "=TODAY()"], [], *([None, *row] for row in ROWS)]
    assert read_names(build_workbook(rows)) == NAMES


def test_notes_and_hidden_sheets_are_skipped(read_names, caplog):
    workbook = build_workbook([["Exported in spring"], ["by Ada"]], "Notes")
    add_sheet(workbook, "Old", ROWS[:2]).sheet_state = "hidden"
    add_sheet(workbook, "Products", ROWS)
    assert read_names(workbook) == NAMES
    assert "reading only the sheet 'Products'" in caplog.text
    assert read_names(sheet="old") == NAMES[:1]


def test_several_tables_need_a_sheet_name(read_names):
    workbook = build_workbook(ROWS)
    add_sheet(workbook, "New", ROWS[:2])
    assert read_names(workbook, sheet="New") == NAMES[:1]
    for sheet in (None, "Nwe"):
        with pytest.raises(UserError, match=r"'Products', 'New' each have a table; .* --sheet"):
            read_names(sheet=sheet)


def test_hidden_column_is_no_attribute_but_may_be_the_id(read_names, path, caplog):
    workbook = build_workbook(ROWS)
    for letter in "AD":
        workbook.active.column_dimensions[letter].hidden = True
    workbook.active.row_dimensions[2].hidden = True
    assert read_names(workbook) == [names[:2] for names in NAMES]
    assert [example.id for example in read_examples(path)] == ["K1", "K2"]
    assert "ignoring the hidden column(s) 'price'" in caplog.text


@pytest.mark.parametrize(
    ("attributes", "result", "expected"),
    [("", "<v>6</v>", ("6",)), ('t="str"', "<v>six</v>", ("six",)), ('t="str"', "<v></v>", ())],
)
def test_formula_gives_its_stored_result(read_names, path, attributes, result, expected):
    build_workbook([HEADER, ["K1", "Kettle", "Altura", "=2*3"]]).save(path)
    cell = f'<c r="D2" {attributes}><f>2*3</f>{result}</c>'
    edit_part(path, SHEET_PART, lambda text: re.sub('<c r="D2".*?</c>', cell, text))
    assert read_names() == [("Kettle", "Altura", *expected)]


def test_zero_is_a_placeholder_only_if_the_workbook_needs_recalculation(read_names, path):
    build_workbook([HEADER, ["K1", "Kettle", "Altura", "=1-1"]]).save(path)
    edit_part(path, SHEET_PART, lambda text: re.sub("</f>.*?</c>", "</f><v>0</v></c>", text))
    with pytest.raises(UserError, match="cell D2 has a formula without a stored result"):
        read_names()
    edit_part(path, "xl/workbook.xml", lambda text: text.replace('fullCalcOnLoad="1"', ""))
    assert read_names() == [("Kettle", "Altura", "0")]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("=2*3", "has a formula without a stored result"),
        ("#DIV/0!", "has the error #DIV/0!"),
        ((0, "yyyy-mm-dd"), "cannot show 0 in the number format"),
        ((45355, "[$-411]ggge"), "cannot show 45355 in the number format"),
        ((5, "[DBNum1]0"), "cannot show 5 in the number format"),
    ],
)
def test_invalid_cell_is_rejected_only_if_it_is_read(read_names, cell, cause):
    for header in (HEADER, ["id", "head", "relation", "tail"]):
        with pytest.raises(UserError, match=f"a.xlsx, line 2: cell D2 {cause}"):
            read_names(build_workbook([header, ["K1", "Kettle", "Altura", cell]]))
    workbook = build_workbook([["head", "relation", "tail", "note"], ["A", "r", "b", cell]])
    assert read_names(workbook) == [("A", "b")]


def test_wrong_dimensions_and_missing_coordinates_lose_no_cell(read_names, path):
    build_workbook(ROWS).save(path)
    edit_part(path, SHEET_PART, lambda text: re.sub(r' r="\w+"', "", text.replace("A1:D3", "A1")))
    assert read_names() == NAMES


@pytest.mark.parametrize("part", [SHEET_PART, "xl/workbook.xml", "xl/styles.xml"])
def test_damaged_workbook_is_rejected(read_names, path, part):
    build_workbook(ROWS).save(path)
    edit_part(path, part, lambda text: text[: len(text) * 2 // 3])
    with pytest.raises(UserError, match="damaged, encrypted or not an xlsx workbook"):
        read_names()


def write_with_shared_strings(path, rows):
    """Write `rows` with their strings in a separate part, as Excel does and openpyxl does not."""
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)


def test_shared_strings_are_resolved(read_names, path):
    write_with_shared_strings(path, [*ROWS, ["K3", " Pan\x0b2 ", "a_x0041_", "007"]])
    assert read_names() == [*NAMES, ("Pan\x0b2", "a_x0041_", "007")]


def test_memory_does_not_grow_with_the_rows(path):
    def measure_peak_memory(row_count):
        write_with_shared_strings(path, [HEADER, *([f"{n:0500}", "A"] for n in range(row_count))])
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_examples(path)) == row_count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    baseline_peak = measure_peak_memory(1_200)
    assert measure_peak_memory(2_400) < baseline_peak + 200_000
