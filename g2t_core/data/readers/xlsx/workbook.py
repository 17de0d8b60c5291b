"""The parts of a workbook that its sheets share: strings, number formats and the date system."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import BadZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from g2t_core.data.readers.disk_map import DiskMap
from g2t_core.data.readers.xlsx.styles import list_format_codes
from g2t_core.errors import UserError

NAMESPACE = f"{{{SHEET_MAIN_NS}}}"
_PARSE_ERRORS = (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)
_RECALCULATION_FLAG = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


class Sheet(NamedTuple):
    """A worksheet's name, and its location in the archive."""

    name: str
    is_visible: bool
    part: str


class Workbook:
    """An open xlsx file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with ExitStack() as stack, self.report_damage(), warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(stack.enter_context(path.open("rb")), keep_links=False)
            self.archive = reader.archive
            reader.read_manifest()
            reader.read_workbook()
            self.sheets = [
                Sheet(sheet.name, sheet.state == "visible", relation.target)
                for sheet, relation in reader.parser.find_sheets()
                if relation.Type.endswith("/worksheet")
            ]
            self.uses_1904_dates = reader.wb.epoch == MAC_EPOCH
            self.needs_recalculation = bool(
                _RECALCULATION_FLAG.search(self.archive.read(reader.parser.workbook_part_name))
            )
            has_styles = ARC_STYLE in reader.valid_files
            self.format_codes = (
                list_format_codes(self.archive.read(ARC_STYLE)) if has_styles else []
            )
            part = reader.package.find(SHARED_STRINGS)
            items = self.iter_elements(part.PartName[1:], "sst", "si") if part is not None else ()
            strings = stack.enter_context(closing(DiskMap(enumerate(map(get_text, items)))))
            self.get_shared_string = lru_cache(maxsize=1 << 10)(strings.__getitem__)
            self.close = stack.pop_all().close

    @contextmanager
    def report_damage(self) -> Iterator[None]:
        """Convert the errors of parsing the archive and its XML to `UserError`."""
        try:
            yield
        except _PARSE_ERRORS as error:
            raise UserError(
                f"{self.path}: the file is damaged, encrypted or not an xlsx workbook ({error}); "
                "save it as an Excel workbook without a password"
            ) from None

    def iter_elements(self, part: str, parent_tag: str, tag: str) -> Iterator[ElementTree.Element]:
        """Yield the elements `tag` of the XML file `part`, and remove each from its parent."""
        parent_tag, tag = NAMESPACE + parent_tag, NAMESPACE + tag
        parent = ElementTree.Element(parent_tag)
        with self.archive.open(part) as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if element.tag == tag and event == "end":
                    yield element
                    parent.clear()
                elif element.tag == parent_tag:
                    if event == "end":
                        return
                    parent = element


def get_text(element: ElementTree.Element) -> str:
    """Return the text of a plain or rich string, without its phonetic annotations."""
    runs = (element, *element.findall(f"{NAMESPACE}r"))
    return decode_text("".join(run.findtext(f"{NAMESPACE}t", "") for run in runs))


def decode_text(text: str) -> str:
    """Return `text` with escapes such as `_x000D_` decoded, and without surrounding spaces."""
    if "_x" in text:
        # A character outside the Basic Multilingual Plane may be escaped as two surrogates.
        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\r\n", "\n").strip()
