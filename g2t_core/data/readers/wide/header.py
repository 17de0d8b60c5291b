"""Finds the header of a wide table, whose column names are arbitrary."""

from statistics import median_low

from g2t_core.data.field_names import is_text_name, normalize_name
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.given_columns import ROLES, get_given_name
from g2t_core.data.readers.grid import Grid, Header
from g2t_core.data.readers.wide.role_names import PATTERNS, POSSIBLE_NAMES


def find_wide_header(grid: Grid, config: ReadConfig) -> Header | None:
    """Return the line that names the most known columns, or else the first of the usual width.

    A line with one known name is a data row if an earlier line is as wide.
    """
    headers = [header for header in grid.iter_headers() if _count_names(header) > 1]
    scored_headers = []
    widths_above: dict[str, int] = {}
    for header in headers:
        width = _count_names(header)
        width_above = widths_above.get(header.separator, 0)
        known_count = _count_known_names(header, config)
        if known_count > 1 or (known_count and width > width_above):
            scored_headers.append(((known_count, width), header))
        widths_above[header.separator] = max(width, width_above)
    if scored_headers:
        return max(scored_headers, key=lambda scored: scored[0])[1]
    if not headers:
        return None
    widths_by_line = {
        header.line: _count_names(header) for header in sorted(headers, key=_count_names)
    }
    usual_width = median_low(widths_by_line.values())
    return next(
        header
        for header in headers
        if _count_names(header) == widths_by_line[header.line] >= usual_width
    )


def _count_names(header: Header) -> int:
    """Return the number of distinct names in `header`. A merged cell repeats its name."""
    return len(set(header.names) - {""})


def _count_known_names(header: Header, config: ReadConfig) -> int:
    """Return how many roles and training columns `header` names."""
    names = {normalize_name(name) for name in header.names} - {""}
    count = len(names.intersection(map(normalize_name, config.training_columns)))
    for role in ROLES:
        patterns = PATTERNS[role] + (POSSIBLE_NAMES[:-1] if role == "name" else [])
        count += (
            normalize_name(get_given_name(config, role) or "") in names
            or any(pattern.fullmatch(name) for pattern in patterns for name in names)
            or (role == "text" and any(map(is_text_name, names)))
        )
    return count
