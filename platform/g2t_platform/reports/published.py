"""The tables of the SACA and BDCC papers, each with its dataset and scoring protocol."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

BIN_COLUMNS = ("low", "middle", "high")
"""The columns of a table that breaks BLEU down by a graph property."""


@dataclass(frozen=True)
class PublishedValue:
    """A number from a paper, kept as text so that it has the digits that the paper prints.

    >>> value = PublishedValue("41.60±0.5")
    >>> value.mean, value.sd
    (41.6, 0.5)
    """

    text: str

    @property
    def mean(self) -> float:
        return float(self.text.partition("±")[0])

    @property
    def sd(self) -> float | None:
        return float(self.text.partition("±")[2]) if "±" in self.text else None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class PublishedRow:
    """The values that a paper prints for one system or dataset."""

    label: str
    system: str | None
    """The name of the system in g2t, or None if g2t does not implement it."""
    backbone: str | None
    seed_count: int | None
    """None if the paper does not state it, and for a cited row."""
    is_cited: bool
    """Whether the paper copied the row from other work."""
    values: dict[str, PublishedValue]
    """Keyed by column. Metrics are named as in a trial's scores, and range from 0 to 100."""


@dataclass(frozen=True)
class PublishedTable:
    """The part of a paper's table that covers one dataset and one kind of measurement."""

    paper: str
    number: int
    kind: str
    """`scores`, `cost`, `statistics`, or the graph property that BLEU is broken down by."""
    data: str
    split: str
    protocol: str
    rows: list[PublishedRow]
    notes: list[str] = field(default_factory=list)
    bin_edges: list[int] = field(default_factory=list)
    """The highest value of the graph property in the columns `low` and `middle`."""
    bin_sizes: list[int] = field(default_factory=list)
    """The number of graphs in each of `BIN_COLUMNS`."""

    @property
    def source(self) -> str:
        return f"{self.paper.upper()} paper, Table {self.number}"

    @property
    def columns(self) -> list[str]:
        """The columns that have a value, in order of first occurrence."""
        return list(dict.fromkeys(column for row in self.rows for column in row.values))

    def list_system_rows(self, system: str | None) -> list[PublishedRow]:
        """Return the rows for `system` on any backbone, cited rows included."""
        return [row for row in self.rows if row.system == system]


@cache
def load_published_tables() -> list[PublishedTable]:
    """Return the tables in `published.yaml`.

    >>> first = load_published_tables()[0]
    >>> first.source, first.data, first.rows[-1].system, str(first.rows[-1].values["bleu"])
    ('SACA paper, Table 2', 'ldc2020t02', 'saca_dgp', '48.78±0.08')
    """
    text = Path(__file__).with_suffix(".yaml").read_text("utf-8")
    # BaseLoader reads every scalar as a string. As a float, 60.80 would lose its last digit.
    return [_parse_table(table) for table in yaml.load(text, yaml.BaseLoader)["tables"]]


def _parse_table(table: dict[str, Any]) -> PublishedTable:
    """Convert an entry of the YAML list `tables`."""
    return PublishedTable(
        **{key: table[key] for key in ("paper", "kind", "data", "split", "protocol")},
        number=int(table["table"]),
        rows=[_parse_row(row, table) for row in table["rows"]],
        notes=table.get("notes", []),
        bin_edges=list(map(int, table.get("bin_edges", []))),
        bin_sizes=list(map(int, table.get("bin_sizes", []))),
    )


def _parse_row(row: dict[str, Any], table: dict[str, Any]) -> PublishedRow:
    """Convert a YAML row. Unless it is cited, it inherits the backbone and seeds of `table`."""
    is_cited = row.get("cited") == "true"
    backbone = row.get("backbone", "null" if is_cited else table["backbone"])
    texts = zip(table["columns"], row["values"], strict=True)
    return PublishedRow(
        label=row["label"],
        system=row.get("system"),
        backbone=None if backbone == "null" else backbone,
        seed_count=int(table["seeds"]) if "seeds" in table and not is_cited else None,
        is_cited=is_cited,
        values={column: PublishedValue(text) for column, text in texts if text != "null"},
    )
