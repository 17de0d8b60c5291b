"""Builds trials from their configs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from g2t_core.data.corpus import Corpus
from g2t_core.data.readers.config import ReadConfig
from g2t_core.plugins.bundle import PluginBundle
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.trials.provenance import get_git_commit
from g2t_platform.trials.trial import Trial


class TrialBuilder:
    """Builds trials from configs, and loads each dataset once."""

    def __init__(
        self, label: str, load_corpus: Callable[..., Corpus] = datasets.load_corpus
    ) -> None:
        """`load_corpus` replaces `datasets.load_corpus`, so that builders can share a cache."""
        self._label = label
        self._commit = get_git_commit()
        self._load_corpus = cache(load_corpus)
        self._load_with_test_split = cache(self._replace_test_split)

    def build_trial(self, config: TrialConfig, given_model: str | None = None) -> Trial:
        """Return the trial of `config`, with its paths, columns, revision and protocol resolved."""
        training_corpus = corpus = self._load_corpus(config.data, read_config=config.read)
        if config.eval.data:
            corpus = self._load_with_test_split(config.data, config.eval.data, config.read)
        config = replace(
            config,
            data=datasets.resolve_data_path(config.data),
            read=training_corpus.read_config or config.read,
            select=replace(
                config.select, protocol=config.select.protocol or training_corpus.protocol
            ),
        )
        if not given_model:
            # A worker with an empty cache would otherwise get the hub's latest commit.
            config.backbone_revision = config.find_revision()
        fingerprint = training_corpus.fingerprint
        plugins = PluginBundle.from_registrations(config.list_plugins())
        return Trial(
            config, corpus, fingerprint, self._label, self._commit, given_model, plugins=plugins
        )

    def _replace_test_split(self, data: str, eval_data: str, read_config: ReadConfig) -> Corpus:
        """Return the corpus of `data` with the test split of `eval_data`."""
        corpus = self._load_corpus(data, read_config=read_config)
        return datasets.replace_test_split(corpus, eval_data, corpus.read_config or read_config)
