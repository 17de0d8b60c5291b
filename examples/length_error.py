"""A plugin with one metric: the mean difference in length from the nearest reference."""

from dataclasses import dataclass
from statistics import fmean

import g2t_core
from g2t_core.graph import Example


@dataclass
class Settings:
    in_characters: bool = False  # The key `metrics.length_error.in_characters`.


def compute_length_error(
    predictions: list[str], examples: list[Example], settings: Settings
) -> float:
    def measure_length(text: str) -> int:
        return len(text if settings.in_characters else text.split())

    return fmean(
        min(abs(measure_length(prediction) - measure_length(text)) for text in example.texts)
        for prediction, example in zip(predictions, examples, strict=True)
    )


g2t_core.register_metric(
    "length_error", compute_length_error, higher_is_better=False, settings=Settings
)
