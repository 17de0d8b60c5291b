"""The ranges that `search=optuna` draws candidates from, such as `loguniform(1e-4,1e-2)`."""

import math
import re
from dataclasses import dataclass
from typing import Any

from g2t_core.errors import UserError, make_unknown_name_error, validate_setting
from g2t_platform.config.keys import ConfigKey, parse_list

_KINDS = ("uniform", "loguniform", "randint")
_CALL = re.compile(r"\s*(?:tune\.)?([A-Za-z_]+)\s*\((.*)\)\s*")
_SIGNIFICANT_DIGITS = 3


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, both included."""

    kind: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.kind}({self.low:g},{self.high:g})"

    @property
    def centre(self) -> float:
        """The middle of the range, on its own scale.

        >>> Range("loguniform", 1e-4, 1e-2).centre, Range("randint", 1, 4).centre
        (0.001, 2)
        """
        if self.kind == "loguniform":
            return self.round_value(math.sqrt(self.low * self.high))
        return self.round_value((self.low + self.high) / 2)

    def round_value(self, value: float) -> float:
        """Return `value` with few enough digits to read and to type, and inside the range.

        >>> Range("uniform", 0, 1).round_value(0.123456)
        0.123
        >>> Range("uniform", 9, 9.1).round_value(9.01234)
        9.0123
        """
        if self.kind == "randint":
            return round(value)
        scale = value if self.kind == "loguniform" else math.inf
        digits = _SIGNIFICANT_DIGITS - math.ceil(
            math.log10(min(scale, self.high - self.low)) - 1e-9
        )
        return min(max(round(value, digits), self.low), self.high)


def parse_range(key: ConfigKey, value: Any) -> Range | None:
    """Return the range that `value` denotes, or None if it is not a call or `key` is not numeric.

    Raises:
        UserError: The range is unknown, empty, or of the wrong type for `key`.
    """
    match = _CALL.fullmatch(value) if isinstance(value, str) else None
    number_types = {key.type_hint, *getattr(key.type_hint, "__args__", ())} & {int, float}
    if not match or key.is_list or not number_types:
        return None
    kind = match[1].lower()
    if kind not in _KINDS:
        hint = f"; for a list of values, write candidates.{key.name}=A,B"
        raise UserError(f"{key.name}: {make_unknown_name_error('range', kind, _KINDS)}{hint}")
    is_integer = int in number_types
    expected_kind = (
        "randint(LOW,HIGH)" if is_integer else "uniform(LOW,HIGH) or loguniform(LOW,HIGH)"
    )
    bounds = parse_list(match[2])
    validate_setting(
        is_integer == (kind == "randint") and len(bounds) == 2, key.name, value, expected_kind
    )
    low, high = map(key.parse_value, bounds)
    is_ordered = None not in (low, high) and low < high
    validate_setting(is_ordered, key.name, value, "a range whose first bound is below its second")
    validate_setting(kind != "loguniform" or low > 0, key.name, value, "above 0 on a log scale")
    return Range(kind, low, high)
