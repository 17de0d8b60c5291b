"""Reads the prediction and parse files that users supply for scoring."""

from pathlib import Path

from g2t_core.errors import UserError


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file, with CRLF as LF. Raise `UserError` if it is unreadable."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise _make_encoding_error(path, line_number) from error
    if "\0" in text:  # ASCII in UTF-16 is also valid UTF-8.
        raise _make_encoding_error(path, text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n")


def _make_encoding_error(path: Path, line_number: int) -> UserError:
    """Return the error for a file that is not valid UTF-8 at `line_number`."""
    return UserError(f"{path}, line {line_number}: not UTF-8 text; save it as UTF-8")


def read_predictions(path: Path, graph_count: int, hint: str = "") -> list[str]:
    """Return the lines of `path`, one prediction for each graph.

    Only a line feed ends a line, and an empty line is an empty prediction. If the line count is not
    `graph_count`, raise a `UserError` that ends with `hint`.
    """
    text = read_text(path)
    lines = text.removesuffix("\n").split("\n") if text else []
    if len(lines) != graph_count:
        blank_count = sum(not line.strip() for line in lines)
        note = f" ({blank_count:,} of them empty)" if blank_count else ""
        note += " (a carriage return alone ends no line)" if "\r" in text else ""
        raise UserError(
            f"{path} has {len(lines):,} lines{note} for {graph_count:,} graphs; "
            f"each graph needs one line, in order{hint}"
        )
    return lines
