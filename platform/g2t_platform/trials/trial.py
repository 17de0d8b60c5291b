"""A planned trial, with the names under which the results of its stages are stored."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from g2t_core.data.corpus import Corpus
from g2t_core.plugins.bundle import PluginBundle
from g2t_core.results import StageInputs
from g2t_core.training.stage_inputs import describe_decoding, describe_scoring, describe_training
from g2t_core.training.trial import sample_evaluation_rows
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import ModelStore, has_weights
from g2t_platform.results.naming import (
    compute_decoding_name,
    compute_model_name,
    compute_trial_name,
)
from g2t_platform.storage import Storage

STAGES = ("train", "decode", "score")


@dataclass(frozen=True)
class Trial:
    """One configuration with one seed, and its data."""

    config: TrialConfig
    corpus: Corpus
    """The splits of `data`, with the test split of `eval.data` if that is set."""
    training_fingerprint: str
    """The fingerprint of `data` alone."""
    label: str
    commit: str | None
    """The git commit of the driver's checkout."""
    given_model: str | None = None
    """The name of a stored model to evaluate. Such a trial never trains."""
    plugins: PluginBundle = field(default_factory=PluginBundle, kw_only=True)
    """The source of the plugins that `config` uses. Unpickling the trial loads them."""

    @cached_property
    def inputs(self) -> dict[str, StageInputs]:
        """The inputs of each stage that this trial may run, by stage."""
        self.plugins.load()  # Raises if the plugins could not be loaded on this node.
        inputs = {}
        if not self.given_model:
            training = describe_training(self.config, self.corpus)
            inputs["train"] = replace(training, settings=training.settings | {"label": self.label})
        inputs["decode"] = describe_decoding(self.config, self.corpus)
        inputs["score"] = describe_scoring(self.config, self.corpus)
        return inputs

    @cached_property
    def model_name(self) -> str:
        return self.given_model or compute_model_name(self.inputs["train"])

    @cached_property
    def name(self) -> str:
        return compute_trial_name(self.model_name, self.inputs["decode"], self.inputs["score"])

    @cached_property
    def rows(self) -> dict[str, list[int]]:
        """The indices of the evaluated graphs, by split."""
        return sample_evaluation_rows(self.config, self.corpus)

    def get_decoding_name(self, split: str) -> str:
        """Return the name under which the model's predictions for `split` are stored."""
        return compute_decoding_name(self.inputs["decode"], split, self.rows[split])

    def list_undecoded_splits(self, storage: Storage, model: ModelRecord) -> list[str]:
        """Return the evaluated splits for which `storage` has no predictions of `model`."""
        stored_keys = storage.list_keys(model.directory)
        return [
            split
            for split in self.rows
            if model.get_decoding_key(self.get_decoding_name(split)) not in stored_keys
        ]

    def load_next_stage(self, storage: Storage) -> str:
        """Return `find_next_stage` for the model record that is in `storage` now."""
        return self.find_next_stage(storage, ModelStore(storage, self.model_name).load_record())

    def find_next_stage(self, storage: Storage, model: ModelRecord | None) -> str:
        """Return the first of `STAGES` that has to run, given the record of the trial's `model`."""
        if not model:
            return "train"
        if not self.list_undecoded_splits(storage, model):
            return "score"
        return "decode" if has_weights(storage, model) else "train"
