"""Writes small xlsx files."""

import zipfile

import openpyxl


def build_workbook(rows, title="Products"):
    """Return a workbook with one sheet. A cell is a value, or a (value, number format) pair."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    add_sheet(workbook, title, rows)
    return workbook


def add_sheet(workbook, title, rows):
    sheet = workbook.create_sheet(title)
    for row_number, row in enumerate(rows, 1):
        for column_number, content in enumerate(row, 1):
            value, number_format = content if isinstance(content, tuple) else (content, None)
            cell = sheet.cell(row_number, column_number, value)
            if number_format:
                cell.number_format = number_format
    return sheet


def edit_part(path, part, edit):
    """Replace the text of the archive member `part` with the result of `edit`."""
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name).decode() for name in archive.namelist()}
    edited = edit(contents[part])
    assert edited != contents[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (contents | {part: edited}).items():
            archive.writestr(name, content)
