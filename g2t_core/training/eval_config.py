"""The `eval.*` settings, which select the graphs that a trained model is evaluated on."""

from dataclasses import dataclass

from g2t_core.errors import validate_setting


@dataclass
class EvalConfig:
    """The `eval.*` settings."""

    data: str | None = None
    """Another dataset to test on: its test split, or all of a file. Dev stays that of `data`."""
    limit: int | None = None
    """Graphs per split. None: all of them; 0: no predictions and no scores."""
    dev_limit: int | None = None
    """A lower limit for dev alone. It is also the default of `select.limit`."""

    def __post_init__(self) -> None:
        if self.limit is not None:
            validate_setting(self.limit >= 0, "eval.limit", self.limit, "0 or more")
        if self.dev_limit is not None:
            validate_setting(self.dev_limit >= 1, "eval.dev_limit", self.dev_limit, "at least 1")

    def get_limit(self, split: str) -> int | None:
        """Return the maximum number of graphs to evaluate in `split`, or None for all.

        >>> from dataclasses import replace
        >>> config = EvalConfig(dev_limit=8)
        >>> config.get_limit("dev"), config.get_limit("test")
        (8, None)
        >>> replace(config, limit=4).get_limit("dev")
        4
        """
        limits = self.limit, self.dev_limit if split == "dev" else None
        return min((limit for limit in limits if limit is not None), default=None)
