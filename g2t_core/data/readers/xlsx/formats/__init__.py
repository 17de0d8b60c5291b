"""Formats a cell's number as its format code prescribes (ECMA-376, part 1, section 18.8.31)."""

from decimal import Decimal
from functools import lru_cache

from g2t_core.data.readers.xlsx.formats.dates import format_date
from g2t_core.data.readers.xlsx.formats.digits import format_digits
from g2t_core.data.readers.xlsx.formats.sections import Section, parse_sections
from g2t_core.errors import UserError

GENERAL = "General"
ISO_DATE = "yyyy-mm-dd"


@lru_cache(maxsize=1 << 10)  # The values of a column repeat.
def format_number(value: float, code: str, uses_1904_dates: bool = False) -> str:
    """Return `value` as the format `code` shows it, without the padding that aligns a column.

    >>> format_number(1299.5, '"$"#,##0.00'), format_number(45355, "d mmm yyyy")
    ('$1,299.50', '4 Mar 2024')

    Raises:
        UserError: The code is unsupported, or `value` is outside its range.
    """
    number = Decimal(f"{value:.15g}")  # A spreadsheet has 15 significant digits.
    try:
        sections = parse_sections(code)
        section = next(section for section in sections if section.accepts(value))
        if section.is_date:
            text = format_date(number, section, uses_1904_dates)
        else:
            text = _format_signed(number, section, sections[0])
    except (ArithmeticError, LookupError, StopIteration, ValueError):
        raise UserError(
            f"cannot show {value:g} in the number format {code!r}; give it another format"
        ) from None
    return " ".join(text.split())


def _format_signed(number: Decimal, section: Section, first_section: Section) -> str:
    """Return `number` in `section`, with a minus sign unless the section marks it as negative."""
    text = format_digits(abs(number), section.tokens).strip()
    if number >= 0 or text == format_digits(Decimal(0), section.tokens).strip():
        return text
    # A section may mark negative numbers by colour alone, which a text does not have.
    is_marked = section.is_negative and (
        section is first_section
        or any(sign in text for sign in "-−–(▲▼△")
        or _has_other_words(text, number, first_section)
    )
    return text if is_marked else f"-{text}"


def _has_other_words(text: str, number: Decimal, positive_section: Section) -> bool:
    """Return whether `text` has other letters than the positive `number` would, such as `CR`."""
    positive_text = format_digits(abs(number), positive_section.tokens)
    return [*filter(str.isalpha, text)] != [*filter(str.isalpha, positive_text)]
