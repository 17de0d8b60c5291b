"""Writes a non-negative number into the placeholders of a format."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from g2t_core.data.readers.xlsx.formats.sections import Token

_POINT, _COMMA, _PERCENT, _SLASH = (Token("symbol", text) for text in ".,%/")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_GENERAL_DIGIT_COUNT = 10


def format_digits(number: Decimal, tokens: Sequence[Token]) -> str:
    """Return `number` in the decimal, scientific, fractional or general format `tokens`."""
    number *= 100 ** tokens.count(_PERCENT)
    if not _count_digits(tokens):
        return "".join(
            _format_general(number) if kind == "general" else text for kind, text in tokens
        )
    for index, token in enumerate(tokens):
        before, after = tokens[:index], tokens[index + 1 :]
        if token.kind == "symbol" and token.text in ("E+", "E-", "e+", "e-"):
            return _format_scientific(number, before, token.text, after)
        if token == _SLASH and before and before[-1].kind == "digit" and _starts_with_digit(after):
            return _format_fraction(number, before, after)
    return _format_decimal(number, tokens)


def _format_general(number: Decimal) -> str:
    """Return `number` in at most 10 digits, except that an integer part is never shortened."""
    if number and not -9 <= number.adjusted() < 15:
        return f"{float(number):.6G}"
    integer_count = max(number.adjusted(), 0) + 1
    decimal_count = max(_GENERAL_DIGIT_COUNT - integer_count, 5 - number.adjusted(), 0)
    return f"{_round(number, decimal_count).normalize():f}"


def _format_decimal(number: Decimal, tokens: Sequence[Token]) -> str:
    """Return `number` in a format such as `#,##0.00`. Each comma after the digits is a thousand."""
    digit_indexes = [index for index, token in enumerate(tokens) if token.kind == "digit"]
    point_index = tokens.index(_POINT) if _POINT in tokens else len(tokens)
    has_groups = False
    kept_tokens: list[Token] = []
    for index, token in enumerate(tokens):
        if token != _COMMA or not kept_tokens or kept_tokens[-1].kind != "digit":
            kept_tokens.append(token)
        elif any(index < digit_index < point_index for digit_index in digit_indexes):
            has_groups = True
        else:
            number /= 1000
    point_index = kept_tokens.index(_POINT) if _POINT in tokens else len(kept_tokens)
    integer_tokens, decimal_tokens = kept_tokens[:point_index], kept_tokens[point_index + 1 :]
    integer, _, decimals = f"{_round(number, _count_digits(decimal_tokens)):f}".partition(".")
    point = "." if _POINT in tokens else ""
    integer_text = _fill_integer(integer.lstrip("0"), integer_tokens, has_groups)
    return integer_text + point + _fill_decimals(decimals.rstrip("0"), decimal_tokens)


def _fill_integer(digits: str, tokens: Sequence[Token], has_groups: bool = False) -> str:
    """Return `tokens` with `digits` aligned to the right. The first placeholder takes the rest."""
    placeholders = "".join(text for kind, text in tokens if kind == "digit")
    digits = digits.zfill(len(placeholders.lstrip("#?")))
    parts = [
        digit + ("," if has_groups and power and power % 3 == 0 else "")
        for power, digit in enumerate(reversed(digits))
    ]
    remaining_count = len(placeholders)
    texts = [] if placeholders else parts
    for kind, text in reversed(tokens):
        if kind == "digit":
            remaining_count -= 1
            count = 1 if remaining_count else len(parts)
            texts += parts[:count]
            parts = parts[count:]
        else:
            texts.append(text)
    return "".join(reversed(texts))


def _fill_decimals(digits: str, tokens: Sequence[Token]) -> str:
    """Return `tokens` with `digits` aligned to the left."""
    remaining = iter(digits)
    return "".join(
        next(remaining, text.strip("#?")) if kind == "digit" else text for kind, text in tokens
    )


def _format_scientific(
    number: Decimal, mantissa: Sequence[Token], marker: str, exponent_tokens: Sequence[Token]
) -> str:
    """Return `number` in a format such as `0.00E+00` or `##0.0E+0`."""
    point_index = mantissa.index(_POINT) if _POINT in mantissa else len(mantissa)
    step = max(_count_digits(mantissa[:point_index]), 1)
    exponent = number.adjusted() // step * step if number else 0
    if _round(number.scaleb(-exponent), _count_digits(mantissa[point_index:])) >= 10**step:
        exponent += step
    sign = "-" if exponent < 0 else marker[1].strip("-")
    exponent_text = _fill_integer(str(abs(exponent)), exponent_tokens)
    return _format_decimal(number.scaleb(-exponent), mantissa) + marker[0] + sign + exponent_text


def _format_fraction(number: Decimal, before: Sequence[Token], after: Sequence[Token]) -> str:
    """Return `number` in a format such as `# ?/?` or `?/8`, which is split at its slash."""
    while before and before[-1].kind == "digit":
        before = before[:-1]
    pattern = ""
    while _starts_with_digit(after):
        pattern, after = pattern + after[0].text, after[1:]
    if re.fullmatch(r"[1-9]\d*", pattern):
        denominator = int(pattern)
    else:
        denominator = Fraction(number).limit_denominator(10 ** len(pattern) - 1).denominator
    numerator = math.floor(number * denominator + Decimal("0.5"))
    suffix = "".join(token.text for token in after)
    if not _count_digits(before):
        return f"{_fill_integer('', before)}{numerator}/{denominator}{suffix}"
    integer, numerator = divmod(numerator, denominator)
    if not numerator:
        return (_format_decimal(Decimal(integer), before).strip() or "0") + suffix
    return f"{_format_decimal(Decimal(integer), before)}{numerator}/{denominator}{suffix}"


def _starts_with_digit(tokens: Sequence[Token]) -> bool:
    """Return whether the first of `tokens` is a digit or its placeholder."""
    return bool(tokens) and (tokens[0].kind == "digit" or tokens[0].text.isdigit())


def _count_digits(tokens: Sequence[Token]) -> int:
    """Return the number of digit placeholders in `tokens`."""
    return [token.kind for token in tokens].count("digit")


def _round(number: Decimal, decimal_count: int) -> Decimal:
    """Return `number` with `decimal_count` decimals, rounding halves up."""
    return number.quantize(Decimal(1).scaleb(-decimal_count), context=_ROUNDING)
