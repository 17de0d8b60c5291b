"""The config keys of `g2t train` and `g2t sweep` that are not part of `TrialConfig`."""

from dataclasses import dataclass, field

from g2t_core.errors import look_up_name, validate_setting
from g2t_platform.config.profiles import PROFILES, get_default_profile
from g2t_platform.workers.resources import ResourceConfig

SEARCH_STRATEGIES = {
    "staged": "each candidate with the first seed, then the best on dev with the rest",
    "grid": "each candidate with every seed; the best mean on dev is chosen",
    "halving": (
        "each candidate with the first seed, low scorers stopped early, then the best on dev"
    ),
    "optuna": "each of Optuna's candidates with the first seed, then the best on dev with the rest",
}
"""The description of each value of `search`, as the plan summary prints it."""


@dataclass
class CommonOptions:
    """The options of both `g2t train` and `g2t sweep`."""

    profile: str = field(default_factory=get_default_profile)
    """The profile: `quick`, `cpu` or `paper`. `G2T_PROFILE` changes the default."""
    label: str = ""
    """Hashed into every model's name, so a new label retrains all trials."""
    accept_other_code: bool = False
    """Reuse stored results that have the same settings but other code. Tables mark them."""
    plugins: list[str] = field(default_factory=list)
    """Python files or modules that register systems and metrics. They add to those of a spec."""

    def __post_init__(self) -> None:
        look_up_name("profile", self.profile, PROFILES)


@dataclass
class TrainOptions(CommonOptions):
    """The options of `g2t train`."""

    output: str | None = None
    """A directory that receives a copy of the trained model."""


@dataclass
class HalvingConfig:
    """The schedule of successive halving, for `search=halving`."""

    first: int = 1
    """The number of dev evaluations before the first comparison of trials."""
    factor: int = 2
    """Each round keeps one trial in `factor`, and multiplies the training length by `factor`."""
    rounds: int = 3
    """The number of times that a trial is compared with the others and may be stopped."""

    def __post_init__(self) -> None:
        validate_setting(self.first >= 1, "halving.first", self.first, "at least 1")
        validate_setting(self.factor >= 2, "halving.factor", self.factor, "at least 2")
        validate_setting(1 <= self.rounds <= 20, "halving.rounds", self.rounds, "between 1 and 20")

    @property
    def rungs(self) -> list[int]:
        """The numbers of dev evaluations after which a trial may be stopped.

        >>> HalvingConfig().rungs
        [1, 2, 4]
        """
        return [self.first * self.factor**index for index in range(self.rounds)]


@dataclass
class OptunaConfig:
    """The settings of `search=optuna`."""

    trials: int = 20
    """The number of candidates for each row. A larger number continues a stored search."""
    halving: bool = False
    """Whether to stop low scorers early, on the schedule of `halving.*`."""
    seed: int = 0
    """The random seed of Optuna's sampler."""

    def __post_init__(self) -> None:
        validate_setting(self.trials >= 2, "optuna.trials", self.trials, "at least 2")
        validate_setting(0 <= self.seed < 1 << 31, "optuna.seed", self.seed, "from 0 to 2^31 - 1")


@dataclass
class SweepOptions(CommonOptions):
    """The options of `g2t sweep`."""

    seeds: list[int] = field(default_factory=lambda: [1, 2, 3, 4])
    """A list of seeds, such as `[7,8]`, or a bare number N for the seeds 1 to N."""
    search: str = "staged"
    """How a row's candidates are compared on dev: `staged`, `grid`, `halving` or `optuna`."""
    retries: int = 2
    """The number of retries after a crash. A trial with a user error is not retried."""
    halving: HalvingConfig = field(default_factory=HalvingConfig)
    optuna: OptunaConfig = field(default_factory=OptunaConfig)
    resources: ResourceConfig = field(default_factory=ResourceConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        look_up_name("search", self.search, SEARCH_STRATEGIES)
        seeds = self.seeds
        validate_setting(
            0 < len(seeds) == len(set(seeds)), "seeds", seeds, "one or more, each only once"
        )
        validate_setting(self.retries >= 0, "retries", self.retries, "at least 0")

    @property
    def rungs(self) -> list[int] | None:
        """The rungs of `halving`, or None if this search stops no trial early."""
        is_halving = self.optuna.halving if self.search == "optuna" else self.search == "halving"
        return self.halving.rungs if is_halving else None
