"""The columns of an output record in a CSV file or a workbook."""

from g2t_core.decoding.output_records import OutputRecord

COLUMNS = ("id", "text", "problems", "score", "template_facts")


def build_row(record: OutputRecord) -> tuple[str, str, str, float | None, str]:
    """Return the cells of `record` for `COLUMNS`."""
    return (
        record["id"] or "",
        record["text"],
        "; ".join(record["problems"]),
        record["score"],
        "; ".join(map(" | ".join, record["template_facts"])),
    )
