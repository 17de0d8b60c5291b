"""The state of a sweep, derived from its record and its trials' results."""

from dataclasses import dataclass, field, replace
from statistics import fmean

from g2t_core.results import SelectionScore
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage


@dataclass
class Sweep:
    """A sweep record with its finished trials. The runner and the reports both read this state."""

    record: SweepRecord
    results: dict[str, TrialRecord]
    """The records of the finished trials, by trial name."""
    models: dict[str, ModelRecord] = field(default_factory=dict)
    """The trained models of the trials that are not finished, by trial name."""

    @staticmethod
    def load(storage: Storage, record: SweepRecord) -> "Sweep":
        """Return the sweep of `record` with the trial results that are in `storage`."""
        candidates = [candidate for row in record.rows for candidate in row.candidates]
        names = {name for candidate in candidates for name in candidate.trials}
        # A stopped trial is excluded from this sweep even if another sweep finishes it later.
        stored = {
            name: TrialStore(storage, name).load_record() for name in names - set(record.stopped)
        }
        sweep = Sweep(record, {name: result for name, result in stored.items() if result})
        for name, model_name in record.model_names.items():
            if name in stored and name not in sweep.results:
                sweep.load_model(storage, name, model_name)
        return sweep

    def load_model(self, storage: Storage, trial: str, model_name: str) -> None:
        """Add the record of `model_name` to `models` as that of `trial`, if it is trained."""
        if model := ModelStore(storage, model_name).load_record():
            self.models[trial] = model

    def get_search_score(self, row: SweepRow, trial: str) -> SelectionScore | None:
        """Return the dev score that ranks `trial` among the candidates of `row`, if it has one.

        That is the score which selected its checkpoint, so that decoding or scoring again does not
        change the choice. Candidates that share a model are ranked by their final dev scores.
        """
        record = self.results.get(trial)
        if not row.is_ranked_on_final_scores:
            model = self.models.get(trial)
            return record.selection if record else model.result.selection if model else None
        if not (record and record.selection):
            return None
        return replace(
            record.selection,
            value=record.scores["dev"][record.selection.metric],
            protocol=record.provenance.data.protocol,
            graphs=record.graphs["dev"],
        )

    def list_search_scores(self, row: SweepRow, candidate: Candidate) -> list[SelectionScore]:
        """Return the scores that rank `candidate`, one for each search trial that has one."""
        trials = self.list_candidate_search_trials(candidate)
        return list(filter(None, (self.get_search_score(row, name) for name in trials)))

    def is_search_pending(self, row: SweepRow) -> bool:
        """Return whether a search trial of `row` has yet to produce the score that ranks it."""
        return row.missing_candidate_count > 0 or any(
            self.get_status(name) == "pending" and not self.get_search_score(row, name)
            for name in self.list_row_search_trials(row)
        )

    def get_status(self, trial: str) -> str:
        """Return "finished", "stopped", "failed" or "pending" for the trial named `trial`."""
        if trial in self.results:
            return "finished"
        if trial in self.record.stopped:
            return "stopped"
        return "failed" if trial in self.record.failed else "pending"

    def get_results(self, trials: list[str]) -> list[TrialRecord]:
        """Return the records of those `trials` that have finished."""
        return [self.results[name] for name in trials if name in self.results]

    def list_candidate_search_trials(self, candidate: Candidate) -> list[str]:
        """Return the trials that rank `candidate`: all seeds in a grid search, else the first."""
        return candidate.trials if self.record.search == "grid" else candidate.trials[:1]

    def get_best_candidate(self, row: SweepRow) -> Candidate | None:
        """Return the best candidate of `row` on dev, or its only candidate.

        Return None while a search trial is pending, or if none of them finished.
        """
        if not row.is_searched:
            return row.candidates[0]
        if self.is_search_pending(row):
            return None
        best = max(row.candidates, key=lambda candidate: self._compute_ranking_key(row, candidate))
        return best if self.list_search_scores(row, best) else None

    def list_row_search_trials(self, row: SweepRow) -> list[str]:
        """Return the trials that select the best candidate of `row`; none if it has only one."""
        if not row.is_searched:
            return []
        return [
            name
            for candidate in row.candidates
            for name in self.list_candidate_search_trials(candidate)
        ]

    def list_candidate_trials(self, row: SweepRow, candidate: Candidate) -> list[str]:
        """Return all trials of `candidate` if it is the best in `row`, else its search trials."""
        if candidate is self.get_best_candidate(row):
            return candidate.trials
        return self.list_candidate_search_trials(candidate)

    def list_required_trials(self) -> list[str]:
        """Return the trials that are known to be required.

        Search trials come first, because the remaining seeds depend on their results.
        """
        rows = self.record.rows
        search_trials = [name for row in rows for name in self.list_row_search_trials(row)]
        seed_trials = [
            name for row in rows if (best := self.get_best_candidate(row)) for name in best.trials
        ]
        return list(dict.fromkeys(search_trials + seed_trials))

    def list_trials_with_status(self, status: str) -> list[str]:
        """Return the required trials for which `get_status` returns `status`."""
        return [name for name in self.list_required_trials() if self.get_status(name) == status]

    def has_pending_work(self) -> bool:
        """Return whether a trial is pending, or a search has yet to suggest one."""
        return bool(self.list_trials_with_status("pending") or self.count_deferred_trials())

    def count_deferred_trials(self) -> int:
        """Return how many more trials will be required once the pending searches finish."""
        undecided_rows = filter(self.is_search_pending, self.record.rows)
        seed_count = len(self.record.seeds)
        return sum(
            row.missing_candidate_count
            + seed_count
            - len(self.list_candidate_search_trials(row.candidates[0]))
            for row in undecided_rows
        )

    def _compute_ranking_key(self, row: SweepRow, candidate: Candidate) -> tuple[int, float]:
        """Return the number of search scores of `candidate`, and their mean, higher being better.

        The count comes first, so that one high-scoring seed cannot outrank a complete candidate.
        """
        scores = self.list_search_scores(row, candidate)
        return len(scores), fmean([score.sign * score.value for score in scores] or [0])
