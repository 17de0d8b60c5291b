"""The table model that every output format renders."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

from g2t_platform.reports.origin import Origin, list_origin_notes
from g2t_platform.reports.published import PublishedValue
from g2t_platform.results.seed_scores import SeedScores


@dataclass(frozen=True)
class Number:
    """A single measured value, with the format specification that displays it."""

    value: float
    style: str = ","

    def __str__(self) -> str:
        return format(self.value, self.style)


Cell = str | Number | SeedScores | PublishedValue | Origin
"""A cell's content. Text may come from the user, so every format must escape it."""
Cells = dict[str, Cell]

_MINIMIZED_MARK = "↓"
_METRIC_HEADINGS = {
    "bleu": "BLEU",
    "chrf++": "chrF++",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "parent": "PARENT",
    "bertscore_p": "BERTScore P",
    "bertscore_r": "BERTScore R",
    "bertscore_f1": "BERTScore F1",
    "distinct_1": "Dis-1",
    "distinct_2": "Dis-2",
    "m": "M",
    "faithfulness": "Faithfulness",
    "omission_rate": "Omitted %",
    "sacrebleu": "sacreBLEU",
}


@dataclass
class Table:
    """A titled table with notes, independent of the output format."""

    name: str
    """The stem of its file names."""
    title: str
    rows: list[Cells]
    """A row omits the columns that do not apply to it."""
    columns: list[str]
    """The keys of the rows, in order. They are the CSV's column names, which programs read."""
    notes: list[str] = field(default_factory=list)
    context: dict[str, str] = field(default_factory=dict)
    """The conditions of its scores, such as the data and protocol. Every file includes them."""
    headings: dict[str, str] = field(default_factory=dict)
    """The displayed heading of each column whose heading differs from its key."""
    score_columns: set[str] = field(default_factory=set)
    """The columns in which the best value is worth marking."""
    minimized_columns: set[str] = field(default_factory=set)
    """The columns in which a lower value is better."""
    sweep_name: str = ""
    """Markdown appends it to the title, because a terminal shows the name nowhere else."""
    path_names: dict[str, str] = field(default_factory=dict)
    """The short name that LaTeX prints for each local path in the table's text."""

    @staticmethod
    def from_cell_groups(
        name: str,
        title: str,
        grouped_rows: Sequence[Sequence[Cells]],
        notes: Iterable[str],
        context: dict[str, str],
    ) -> "Table":
        """Build a table from rows that each consist of the same number of groups of cells.

        All columns of one group precede those of the next, even if the first row lacks some.
        """
        groups = zip(*grouped_rows, strict=True)
        columns = deduplicate(column for group in groups for cells in group for column in cells)
        rows = [
            {column: cell for cells in row for column, cell in cells.items()}
            for row in grouped_rows
        ]
        return Table(name, title, rows, columns, deduplicate(notes), context)

    @property
    def numeric_columns(self) -> set[str]:
        """The columns that hold a number, and are therefore aligned to the right."""
        return {
            key
            for row in self.rows
            for key, cell in row.items()
            if not isinstance(cell, str | Origin)
        }

    def list_notes(self) -> list[str]:
        """Return `notes`, after those that explain the marks in the rows and headings."""
        origins = (cell for row in self.rows for cell in row.values() if isinstance(cell, Origin))
        notes = list(list_origin_notes(origins))
        if self.minimized_columns.intersection(self.columns):
            notes.append(f"{_MINIMIZED_MARK} Lower is better.")
        return [*notes, *self.notes]

    def get_heading(self, column: str) -> str:
        """Return the heading of `column` in every format but CSV."""
        heading = self.headings.get(column, column)
        return f"{heading} {_MINIMIZED_MARK}" if column in self.minimized_columns else heading

    def format_context(self) -> str:
        """Return the context as a sentence, or an empty string if there is none.

        >>> Table("", "", [], [], [], {"profile": "quick", "protocol": "coco"}).format_context()
        'With profile quick, protocol coco.'
        """
        text = ", ".join(map(" ".join, self.context.items()))
        return f"With {text}." if text else ""

    def format_context_difference(self, stated_context: Mapping[str, str]) -> str:
        """Return the context from its first item that `stated_context` lacks, as a sentence.

        Later items are kept because they depend on earlier ones, as the overlap does on the split.

        >>> table = Table("", "", [], [], [], {"data": "x", "scored on": "dev", "overlap": "0"})
        >>> table.format_context_difference({"data": "x", "scored on": "test", "overlap": "0"})
        'Scored on dev, overlap 0.'
        """
        items = dropwhile(lambda item: item in stated_context.items(), self.context.items())
        text = ", ".join(map(" ".join, items))
        return f"{text[0].upper()}{text[1:]}." if text else ""


def has_published_value(row: Cells) -> bool:
    """Return whether `row` holds a value from a paper."""
    return any(isinstance(cell, PublishedValue) for cell in row.values())


def get_metric_heading(metric: str) -> str:
    """Return the conventional spelling of `metric`, or `metric` itself if it is unknown."""
    return _METRIC_HEADINGS.get(metric, metric)


def get_dev_heading(metric: str) -> str:
    """Return the heading of the scores of `metric` on dev."""
    return f"dev {get_metric_heading(metric)}"


def format_count(count: int, expected_count: int) -> str:
    """Return `count`, such as `4`, or `3 of 4` if it is not `expected_count`."""
    return str(count) if count == expected_count else f"{count} of {expected_count}"


def deduplicate(texts: Iterable[str]) -> list[str]:
    """Return the distinct `texts` in the order of their first occurrence."""
    return list(dict.fromkeys(texts))
