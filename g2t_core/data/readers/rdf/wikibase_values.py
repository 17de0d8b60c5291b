"""Formats Wikibase's dates, quantities and coordinates."""

import re
from collections import Counter

from g2t_core.data.readers.rdf.document import Document, Literal, Term, group_values
from g2t_core.data.readers.rdf.namespaces import WIKIBASE, XSD

_MIDNIGHT = re.compile(r"\+?(-?\d{4,12})-(\d\d)-(\d\d)T00:00:00(?:Z|\+00:00)?")
_POINT = re.compile(r"Point\((-?)([\d.]+) (-?)([\d.]+)\)", re.IGNORECASE)
_UNIT_ONE = "http://www.wikidata.org/entity/Q199"
_CENTURY, _DECADE, _YEAR, _MONTH, _DAY = range(7, 12)
"""Values of `wikibase:timePrecision`."""


def format_claim_value(
    document: Document, value: Literal, value_node: Term | None, imprecise_counts: Counter[str]
) -> Literal:
    """Return `value` with the precision or unit of `value_node`; a unit becomes the datatype.

    `imprecise_counts` is incremented for values whose precision or unit the file does not give.
    """
    details = group_values(document.facts.get(str(value_node), {}))
    if value.datatype == f"{XSD}dateTime" and (date := _MIDNIGHT.fullmatch(value.text)):
        year, month, day = date.groups()
        stated_precision = details.get(f"{WIKIBASE}timePrecision", [""])[0]
        if isinstance(stated_precision, Literal) and stated_precision.text.isdecimal():
            precision = int(stated_precision.text)
        elif month == day == "01":  # This is how Wikibase exports a year.
            precision = _YEAR
            imprecise_counts["date(s) on 1 January are read as years"] += 1
        else:
            precision = _DAY
        return Literal(_format_date(int(year), month, day, precision))
    if value.datatype == f"{XSD}decimal":
        units = details.get(f"{WIKIBASE}quantityUnit")
        if not units:
            imprecise_counts["quantity value(s) may lack a unit"] += 1
        unit = str(units[0]) if units and units[0] != _UNIT_ONE else ""
        return Literal(value.text.removeprefix("+"), datatype=unit)
    if value.datatype.endswith("#wktLiteral") and (point := _POINT.fullmatch(value.text)):
        west, longitude, south, latitude = point.groups()
        return Literal(f"{latitude} {'S' if south else 'N'}, {longitude} {'W' if west else 'E'}")
    return value


def _format_date(year: int, month: str, day: str, precision: int) -> str:
    """Return the part of a date that `precision` covers.

    >>> [_format_date(1871, "03", "09", precision) for precision in range(6, 12)]
    ['about 1871', '19th century', '1870s', '1871', '1871-03', '1871-03-09']
    """
    era = " BC" if year <= 0 else ""
    if era:  # From year precision upwards, exports number 1 BC as year 0.
        year = -year + (precision >= _YEAR)
    if precision >= _DAY:
        return f"{year:04}-{month}-{day}{era}"
    if precision == _MONTH:
        return f"{year:04}-{month}{era}"
    if precision == _YEAR:
        return f"{year}{era}"
    if precision == _DECADE:
        return f"{year // 10 * 10}s{era}"
    if precision == _CENTURY:
        century = (year + 99) // 100
        suffixes = {} if century % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
        return f"{century}{suffixes.get(century % 10, 'th')} century{era}"
    return f"about {year}{era}"
