"""Writes a serial number as a date, a time or a duration."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from locale import windows_locale

from babel import Locale, UnknownLocaleError
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from g2t_core.data.readers.xlsx.formats.sections import Section

_SECONDS_BY_UNIT = {"h": 3600, "m": 60, "s": 1}
_MERIDIEMS = ("am/pm", "a/p")
_NAME_WIDTHS = {3: "abbreviated", 5: "narrow"}
"""The width of a month's or a day's name, by the length of its code. Others are wide."""


def format_date(serial: Decimal, section: Section, uses_1904_dates: bool) -> str:
    """Return `serial`, which counts days, in the date format `section`.

    Raises:
        ValueError: `serial` is before the first day, or the locale is not supported.
        OverflowError: The date is after the year 9999.
    """
    codes = [text.lower() for kind, text in section.tokens if kind == "date"]
    # A formula that refers to an empty cell gives 0, which is shown as "0 January 1900".
    has_day = not uses_1904_dates and any(code[0] in "yd" for code in codes)
    if serial < (1 if has_day else 0):
        raise ValueError(serial)
    precision = next((Decimal(code) for code in codes if code.startswith(".")), Decimal(1))
    seconds = (serial * 86_400).quantize(precision, ROUND_HALF_UP)
    epoch = MAC_EPOCH if uses_1904_dates else WINDOWS_EPOCH
    # Spreadsheets count 29 February 1900, which did not exist.
    moment = epoch + timedelta(days=serial < 60 and not uses_1904_dates, seconds=int(seconds))
    locale = _get_locale(section.locale)
    fields = (_format_field(codes, index, moment, seconds, locale) for index in range(len(codes)))
    return "".join(next(fields) if kind == "date" else text for kind, text in section.tokens)


def _format_field(
    codes: list[str], index: int, moment: datetime, seconds: Decimal, locale: Locale
) -> str:
    """Return the field for `codes[index]`, whose meaning depends on the other codes."""
    code = codes[index]
    unit, width = code[0], len(code)
    if unit == ".":
        return f"{seconds % 1:f}"[1:]
    if unit == "[":
        return f"{int(seconds) // _SECONDS_BY_UNIT[code[1]]:0{width - 2}}"
    if code in _MERIDIEMS:
        return code.upper().split("/")[moment.hour >= 12]
    if unit == "y":
        return f"{moment.year}" if width > 2 else f"{moment.year % 100:02}"
    if unit == "m" and width > 2:
        context = "format" if {"d", "dd"} & set(codes) else "stand-alone"
        return locale.months[context][_NAME_WIDTHS.get(width, "wide")][moment.month]
    if unit == "d" and width > 2:
        return locale.days["format"]["abbreviated" if width == 3 else "wide"][moment.weekday()]
    units = ["", *(code.lstrip("[")[0] for code in codes), ""]
    is_minute = units[index] == "h" or units[index + 2] == "s"
    values = {
        "d": moment.day,
        "m": moment.minute if is_minute else moment.month,
        "h": (moment.hour % 12 or 12) if set(_MERIDIEMS) & set(codes) else moment.hour,
        "s": moment.second,
    }
    return f"{values[unit]:0{min(width, 2)}}"


@lru_cache(maxsize=1 << 6)
def _get_locale(identifier: str) -> Locale:
    """Return the locale for a Windows locale id or a language tag; English for the system's."""
    if re.fullmatch(r"[0-9A-Fa-f]{3,8}", identifier):
        calendar, language_id = divmod(int(identifier, 16), 1 << 16)
        if calendar % 256 > 1:
            raise ValueError("the calendar is not Gregorian")
        identifier = windows_locale.get(language_id, "")
    elif "," in identifier:
        raise ValueError("the calendar or the numerals are not the default ones")
    try:
        return Locale.parse(re.split(r"[-_]", identifier)[0])
    except (UnknownLocaleError, ValueError):
        return Locale("en")
