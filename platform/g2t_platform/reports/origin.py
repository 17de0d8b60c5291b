"""Marks the results that the sweep's own code did not produce: imported ones, and reused ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from g2t_platform.results.sweep import Sweep

ORIGIN_COLUMN = "origin"
_IMPORTED = "imported"
_OTHER_CODE = "other code"


@dataclass(frozen=True)
class Origin:
    """The table cell that says where a row's results come from. It is false if it says nothing.

    >>> print(Origin(modules=("g2t_core.training.loop",)), bool(Origin()))
    other code False
    """

    is_imported: bool = False
    modules: tuple[str, ...] = ()
    """The modules that differ between the code of the results and that of the sweep."""

    def __bool__(self) -> bool:
        return self.is_imported or bool(self.modules)

    def __str__(self) -> str:
        marks = {_IMPORTED: self.is_imported, _OTHER_CODE: self.modules}
        return ", ".join(mark for mark, applies in marks.items() if applies)

    def format_with_modules(self) -> str:
        """Return the mark followed by the modules, for a format that has no notes."""
        return f"{self}: {', '.join(self.modules)}" if self.modules else str(self)

    def format_label(self, name: str) -> str:
        """Return `name` followed by the mark, if there is one."""
        return f"{name} ({self})" if self else name

    def build_cells(self) -> dict[str, "Origin"]:
        """Return the cell of `ORIGIN_COLUMN`, or no cell if there is no mark."""
        return {ORIGIN_COLUMN: self} if self else {}


def find_origin(sweep: Sweep, trial_names: Iterable[str]) -> Origin:
    """Return the combined origin of the trials `trial_names`."""
    return merge_origins(
        Origin(
            name in sweep.results and sweep.results[name].is_imported,
            tuple(sweep.record.other_code.get(name, ())),
        )
        for name in trial_names
    )


def merge_origins(origins: Iterable[Origin]) -> Origin:
    """Return the origin of a value that is computed from results with the given `origins`."""
    origins = list(origins)
    modules = {module for origin in origins for module in origin.modules}
    return Origin(any(origin.is_imported for origin in origins), tuple(sorted(modules)))


def list_origin_notes(origins: Iterable[Origin]) -> Iterator[str]:
    """Yield one note for each kind of mark among `origins`."""
    origin = merge_origins(origins)
    if origin.is_imported:
        yield "Imported: g2t scored these outputs, but did not train the system or decode them."
    if origin.modules:
        yield (
            "Other code: these results come from code that differs from the sweep's in "
            f"{', '.join(origin.modules)}."
        )
