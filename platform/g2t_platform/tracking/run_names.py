"""Names configuration runs so that they differ within the first characters, which MLflow shows."""

from collections import Counter

from g2t_platform.reports.experiments import format_setting_value, format_settings
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow

CHOSEN_MARK = "★"
MAX_RUN_NAME_LENGTH = 200
# MLflow shows about 11 characters of a nested run's name, so a longer key would hide its value.
_MAX_LEADING_KEY_LENGTH = 3
_SYMBOLS = {"dgp.lambda": "λ"}


class RunNamer:
    """Orders and shortens the settings in the names of one sweep's runs."""

    def __init__(self, record: SweepRecord) -> None:
        self._row_counts = Counter(
            (key, str(value)) for row in record.rows for key, value in row.settings.items()
        )
        keys = {
            key
            for row in record.rows
            for candidate in row.candidates
            for key in row.get_candidate_settings(candidate)
        }
        suffix_counts = Counter(key.rpartition(".")[2] for key in keys)
        self._short_keys = {
            key: suffix if suffix_counts[suffix := key.rpartition(".")[2]] == 1 else key
            for key in keys
        } | _SYMBOLS

    def format_name(self, row: SweepRow, candidate: Candidate) -> str:
        """Return the searched values of `candidate`, then the settings that fewest rows share.

        A key loses its section unless it would be ambiguous, and a long first key follows its
        value: `lr=0.001 saca_dgp`, but `64 (adapter_width) saca_dgp`.
        """
        settings = row.get_candidate_settings(candidate)
        searched_keys = candidate.values if row.is_searched else {}
        keys = sorted(
            settings,
            key=lambda key: (
                0 if key in searched_keys else self._row_counts[key, str(settings[key])]
            ),
        )
        parts = [format_settings({self._short_keys[key]: settings[key]}) for key in keys]
        if (
            keys
            and keys[0] != "system"
            and len(self._short_keys[keys[0]]) > _MAX_LEADING_KEY_LENGTH
        ):
            parts[0] = f"{format_setting_value(settings[keys[0]])} ({self._short_keys[keys[0]]})"
        return " ".join(parts)
