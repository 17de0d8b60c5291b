"""Reads the number format of each cell style of a workbook."""

from xml.etree import ElementTree

from openpyxl.styles.numbers import BUILTIN_FORMATS

from g2t_core.data.readers.xlsx.formats import GENERAL, ISO_DATE

_BUILT_IN_CODES = {
    **BUILTIN_FORMATS,
    # These depend on the viewer's locale, so they are read in an unambiguous form.
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), ISO_DATE),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    22: f"{ISO_DATE} hh:mm",
    # openpyxl's entry lacks the separators of its sections.
    44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)',
}


def list_format_codes(styles_xml: bytes) -> list[str]:
    """Return the format code of each style index.

    openpyxl's own parser rejects a workbook for an unusual font or fill, which have no effect here.
    """
    root = ElementTree.fromstring(styles_xml)
    codes = _BUILT_IN_CODES | {
        int(element.attrib["numFmtId"]): element.attrib["formatCode"]
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return [codes.get(int(style.get("numFmtId", 0)), GENERAL) for style in styles]
