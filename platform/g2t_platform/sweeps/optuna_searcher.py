"""Adapts Ray Tune's Optuna searcher to a stored `Study`."""

import secrets
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from ray.tune.search import Searcher
from ray.tune.search.optuna import OptunaSearch

from g2t_core.metrics import METRICS
from g2t_platform.config.keys import Settings
from g2t_platform.results.sweep_record import Candidate
from g2t_platform.storage import Storage
from g2t_platform.sweeps.plan import Plan
from g2t_platform.sweeps.ranges import Range
from g2t_platform.sweeps.studies import Study
from g2t_platform.sweeps.tuner import TrialTuner

MAX_REPEATED_SUGGESTIONS = 200
"""After this many suggestions in a row that are already candidates, the search ends."""


class CandidateSearcher(Searcher):
    """Suggests the stored candidates that are not stopped, and then new ones from Optuna."""

    def __init__(self, study: Study, plan: Plan, tuner: TrialTuner, concurrency: int) -> None:
        super().__init__(metric="objective", mode="max")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = study
        self._plan = plan
        self._tuner = tuner
        self._concurrency = concurrency
        candidates = study.row.candidates
        self._optuna = OptunaSearch(
            {key: _build_distribution(values) for key, values in study.space.items()},
            metric="objective",
            mode="max",
            # With the first run's seed, a continued search would draw the same values again.
            seed=plan.spec.options.optuna.seed + len(candidates),
        )
        self._running: dict[str, Candidate] = {}
        self._stored_candidates = []
        for candidate in candidates:
            status = plan.sweep.get_status(candidate.trials[0])
            # Halving needs the scores of finished trials too, which they report without training.
            if status == "pending" or (status == "finished" and plan.spec.options.rungs):
                self._stored_candidates.append(candidate)
            else:
                self._add_observation(candidate)
        self._stored_candidates.sort(key=lambda item: self._get_objective(item) is None)

    def suggest(self, trial_id: str) -> Any:
        """Return the config of the next Tune trial, or `FINISHED`."""
        candidate = (
            self._stored_candidates.pop(0) if self._stored_candidates else self._add_candidate()
        )
        if not candidate:
            return Searcher.FINISHED
        self._running[trial_id] = candidate
        name = candidate.trials[0]
        if self._plan.sweep.get_status(name) == "pending":
            self._tuner.client.register_trials([self._plan.trials[name]], self._concurrency)
        return {"group": [(name, candidate.models[0])]}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """Give Optuna the dev score of a candidate, which for a stopped one is its best so far."""
        self._tuner.forward_events()
        if candidate := self._running.pop(trial_id, None):
            self._add_observation(candidate, (result or {}).get("objective"))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty searcher: Tune saves searchers for a restore that g2t never uses."""
        return Searcher, ()

    def _add_candidate(self) -> Candidate | None:
        """Add Optuna's next new suggestion to the row. Return None if the search is complete."""
        study = self._study
        if not study.row.missing_candidate_count:
            return None
        for _ in range(MAX_REPEATED_SUGGESTIONS):
            values = self._draw_values()
            if not study.find_candidate(values):
                candidate = study.add_candidate(values)
                self._plan.load_candidate_results(candidate, self._storage)
                return candidate
        study.mark_exhausted()
        self._plan.sweep.record.save(self._storage)
        return None

    @property
    def _storage(self) -> Storage:
        return self._study.storage

    def _draw_values(self) -> Settings:
        """Return Optuna's next suggestion, rounded.

        The suggestion is withdrawn at once, because `_add_observation` reports the rounded values.
        """
        suggestion_id = secrets.token_hex(8)
        parameters = self._optuna.suggest(suggestion_id)
        assert parameters
        self._optuna.on_trial_complete(suggestion_id, error=True)
        return {
            key: space.round_value(parameters[key])
            if isinstance(space, Range)
            else space[parameters[key]]
            for key, space in self._study.space.items()
        }

    def _add_observation(self, candidate: Candidate, rung_objective: float | None = None) -> None:
        """Add the dev score of `candidate` to Optuna's study. A failure counts as the worst."""
        objective = self._get_objective(candidate)
        has_failed = self._plan.sweep.get_status(candidate.trials[0]) == "failed"
        if objective is None and not has_failed:
            objective = rung_objective
        parameters = {
            key: candidate.values[key]
            if isinstance(space, Range)
            else space.index(candidate.values[key])
            for key, space in self._study.space.items()
        }
        self._optuna.add_evaluated_point(
            parameters, float("-inf") if objective is None else objective
        )

    def _get_objective(self, candidate: Candidate) -> float | None:
        """Return the dev score of `candidate`, higher being better, or None if it has none."""
        sweep = self._plan.sweep
        name = candidate.trials[0]
        if score := sweep.get_search_score(self._study.row, name):
            return score.sign * score.value
        if stop := sweep.record.stopped.get(name):
            metric = METRICS[self._plan.trials[name].config.select.metric]
            (value,) = (stop[key] for key in stop if key != "step")
            return value if metric.higher_is_better else -value
        return None


def _build_distribution(values: Range | list[Any]) -> BaseDistribution:
    """Return Optuna's form of a range. A list becomes a choice among its indices."""
    if isinstance(values, list):
        return CategoricalDistribution(range(len(values)))
    if values.kind == "randint":
        return IntDistribution(int(values.low), int(values.high))
    return FloatDistribution(values.low, values.high, log=values.kind == "loguniform")
