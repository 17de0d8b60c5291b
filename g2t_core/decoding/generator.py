"""Generates texts for graphs with a loaded model."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from g2t_core.data.codec import Codec
from g2t_core.decoding import describing
from g2t_core.decoding.batches import Prediction, ProgressCallback, search_in_batches
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.decoding.description import Description, TextChecker
from g2t_core.graph import Graph
from g2t_core.models.loading import FORMAT_VERSION, Manifest, load_model, save_manifest, save_model
from g2t_core.models.model import Model
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.serialization import from_dict, to_dict


def select_device() -> torch.device:
    """Return the CUDA device if one is available, else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass
class Generator:
    """A model with its codec and settings, which turns graphs into texts."""

    model: Model
    codec: Codec
    manifest: Manifest
    has_reported_mode: bool = field(default=False, repr=False, compare=False)
    """Whether the warning that the default is plain beam search has been logged."""

    @classmethod
    def load(cls, directory: str | os.PathLike[str], device: str | None = None) -> "Generator":
        """Load a model `directory` onto `device`, which defaults to a GPU if there is one.

        Raises:
            UserError: A file of the model is missing or damaged.
        """
        model, codec, manifest = load_model(Path(directory).expanduser())
        return cls(model.to(device or select_device()), codec, manifest)

    @property
    def config(self) -> DecodeConfig:
        return from_dict(DecodeConfig, self.manifest.decode, "decode.")

    @config.setter
    def config(self, config: DecodeConfig) -> None:
        self.manifest.decode = to_dict(config)

    def generate(
        self,
        graphs: Any,
        *,
        raw: bool = False,
        faithful: bool | None = None,
        entailment: bool = False,
        **decode_settings: Any,
    ) -> list[str]:
        """Return one text per graph. The arguments and errors are those of `describe`."""
        descriptions = self.describe(
            graphs, raw=raw, faithful=faithful, entailment=entailment, **decode_settings
        )
        return [description.text for description in descriptions]

    def describe(
        self,
        graphs: Any,
        *,
        raw: bool = False,
        faithful: bool | None = None,
        entailment: bool = False,
        **decode_settings: Any,
    ) -> list[Description]:
        """Return each graph's text with its findings, and warn about texts that have any.

        Args:
            graphs: Lists of (head, relation, tail), PENMAN strings or `Graph`s; or another input
                that `coerce_graphs` accepts.
            raw: Use plain beam search. It is equivalent to `faithful=False`.
            faithful: Whether to plan, select and repair, so that every value is stated. None: do
                so if the model's training texts stated their graphs' values.
            entailment: Check with the entailment model too, and not only with the rules.
            decode_settings: Values of `decode.*` keys for this call, such as `beams=8`.

        Raises:
            UserError: A graph or a setting is invalid, or `raw` and `faithful` are both true.
        """
        return describing.describe_inputs(self, graphs, raw, faithful, entailment, decode_settings)

    def iter_descriptions(
        self,
        graphs: Iterable[Graph],
        *,
        faithful: bool | None = None,
        truncate: bool = False,
        checker: TextChecker | None = None,
        first_number: int = 1,
    ) -> Iterator[Description]:
        """Yield descriptions in order, in bounded memory, and warn about empty or unfinished ones.

        Args:
            faithful: As for `describe`.
            truncate: Use plain beam search, and truncate a graph at `input.max_tokens` as
                evaluation does. Otherwise such a graph is described in parts.
            checker: Replaces the rules. Plain beam search checks its texts only if it is given.
            first_number: The number by which warnings refer to the first graph.

        Raises:
            UserError: `faithful` and `truncate` are both true.
        """
        return describing.iter_descriptions(self, graphs, faithful, truncate, checker, first_number)

    def predict_texts(self, graphs: Sequence[Graph]) -> list[str]:
        """Return only the texts of `search_beams`."""
        return [prediction.text for prediction in self.search_beams(graphs)]

    def search_beams(
        self, graphs: Sequence[Graph], on_progress: ProgressCallback = lambda fraction: None
    ) -> list[Prediction]:
        """Run one beam search per graph, truncating long graphs as the papers' evaluation does."""
        return [best for (best,) in self.search_candidates(graphs, 1, on_progress)]

    def search_candidates(
        self, graphs: Sequence[Graph], candidate_count: int, on_progress: ProgressCallback
    ) -> list[list[Prediction]]:
        """Return the `candidate_count` best predictions for each graph, the best first."""
        if self.model.training:
            self.model.eval()
        return search_in_batches(
            self.model, self.codec, self.config, graphs, on_progress, 1, candidate_count
        )[0]

    def is_within_token_limit(self, graph: Graph) -> bool:
        """Return whether `graph` is encoded without truncation."""
        return not self.codec.encode(graph).truncated

    def save(self, directory: str | os.PathLike[str], include_backbone: bool = False) -> None:
        """Write the model to `directory`, optionally with a copy of its frozen backbone."""
        if isinstance(self.model, Seq2Seq):
            self.model.backbone.generation.update(**self._get_transformers_settings())
        save_model(Path(directory), self.model, self.codec, self.manifest, include_backbone)

    def save_settings(self, directory: Path) -> None:
        """Replace the decoding settings in `directory`, from which this model was loaded."""
        if isinstance(self.model, Seq2Seq) and self.manifest.backbone_revision is None:
            self.model.backbone.generation.update(**self._get_transformers_settings())
            self.model.backbone.generation.save_pretrained(directory)
        save_manifest(directory, replace(self.manifest, format=FORMAT_VERSION))

    def _get_transformers_settings(self) -> dict[str, Any]:
        """Return the generation config with which transformers repeats this beam search."""
        config = self.config
        has_beams = config.beams > 1
        return {
            "num_beams": config.beams,
            "max_new_tokens": config.max_tokens,
            "min_new_tokens": config.min_tokens,
            "length_penalty": config.length_penalty if has_beams else None,
            "early_stopping": config.early_stopping if has_beams else None,
            "no_repeat_ngram_size": config.no_repeat_ngram,
            "forced_bos_token_id": self.codec.first if config.force_first else None,
            "forced_eos_token_id": None,
        }
