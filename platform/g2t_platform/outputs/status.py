"""Reports the progress of a run and its doubtful texts on stderr."""

from g2t_core.decoding.output_records import OutputRecord
from g2t_platform.utils.progress import ProgressBar, print_status


class StatusReporter:
    """Counts the records of a run, and prints its progress, its problems and a summary."""

    def __init__(self, input_count: int, show_progress: bool, max_listed_count: int | None) -> None:
        """Report on `input_count` texts, listing up to `max_listed_count` flagged ones, or all."""
        self._input_count = input_count
        self._max_listed_count = input_count if max_listed_count is None else max_listed_count
        self._progress_bar = ProgressBar() if show_progress else None
        self._checked_count = 0
        self._flagged_count = 0
        self._template_count = 0

    def add_record(self, label: str, record: OutputRecord) -> None:
        """Count `record`, and print its problems after `label`, if its text was checked."""
        if record["score"] is None:  # The generator warns about empty and unfinished texts.
            return
        self._checked_count += 1
        self._template_count += bool(record["template_facts"])
        if record["problems"]:
            self._flagged_count += 1
            if self._flagged_count <= self._max_listed_count:
                print_status(f"{label}: {'; '.join(record['problems'])}")

    def report_progress(self, done_count: int) -> None:
        """Show that `done_count` inputs have a text."""
        if self._progress_bar:
            status = f"{done_count:,} of {self._input_count:,} texts"
            self._progress_bar.update(done_count / self._input_count, status)

    def print_summary(self, include_zero: bool) -> None:
        """Print the counts of flagged texts, even 0 if `include_zero`, and of templates."""
        total = f"{self._input_count:,} texts"
        if self._flagged_count > self._max_listed_count:
            print_status(
                f"Only {self._max_listed_count} flagged texts are listed here; the output file has "
                "the problems of all."
            )
        if self._flagged_count or (include_zero and self._checked_count):
            print_status(
                f"{self._flagged_count:,} of {total} flagged. This is a heuristic: a flagged text "
                "may be correct, and an unflagged text may be wrong."
            )
        if self._template_count:
            print_status(f"{self._template_count:,} of {total} state a fact with a template.")

    def close(self) -> None:
        """Remove the progress bar from the terminal."""
        if self._progress_bar:
            self._progress_bar.close()
