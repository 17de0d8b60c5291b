"""A trial's first stage: from a config and a corpus to a saved model."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from g2t_core.data.codec import Codec
from g2t_core.data.corpus import Corpus
from g2t_core.data.tokenized import TokenizedDataset, load_tokenized_dataset
from g2t_core.decoding.batches import Prediction, ProgressCallback
from g2t_core.decoding.generator import Generator, select_device
from g2t_core.models.building import build_model
from g2t_core.models.linear import check_precision
from g2t_core.models.loading import Manifest
from g2t_core.models.model import Model
from g2t_core.models.shared_backbone import build_model_on_shared_backbone, clear_shared_backbone
from g2t_core.results import ParameterCounts, TrainingResult
from g2t_core.serialization import to_dict
from g2t_core.training import checkpoint, distributed
from g2t_core.training.divergence import DivergenceError
from g2t_core.training.grouping import get_group_key, supports_groups
from g2t_core.training.loop import train_members
from g2t_core.training.member import Member, Validation
from g2t_core.training.progress import Progress, TrainingStopped
from g2t_core.training.sampler import BatchSampler
from g2t_core.training.selection import Validator, sample_selection_rows, validate_group
from g2t_core.training.task_profile import add_task_profile
from g2t_core.training.trial_config import TrialConfig
from g2t_core.training.update import Updater

log = logging.getLogger(__name__)


@dataclass
class TrainedModel:
    """The outcome of training, with the weights that scored best on dev."""

    generator: Generator
    result: TrainingResult
    selection_rows: list[int]
    selection_predictions: list[Prediction]
    """Those weights' predictions for the dev graphs at `selection_rows`."""


@dataclass
class TrainingJob:
    """One trial of a group. The fields are the arguments of `run_training`."""

    config: TrialConfig
    model_directory: Path
    on_progress: Callable[[Progress], None] = lambda progress: None
    checkpoint_path: Path | None = None
    on_checkpoint: Callable[[Path], None] | None = None


def run_training(
    config: TrialConfig,
    corpus: Corpus,
    model_directory: Path,
    *,
    cache_directory: Path,
    device: torch.device | None = None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    checkpoint_path: Path | None = None,
    on_checkpoint: Callable[[Path], None] | None = None,
) -> TrainedModel:
    """Train a model and save it to `model_directory`.

    Under `torch.distributed` every rank calls this function, and rank 0 saves.

    Args:
        cache_directory: The directory for the tokenized training data.
        device: Defaults to a GPU if there is one.
        on_progress: Receives the progress after every training step and before every decoded batch.
        checkpoint_path: A checkpoint to resume from.
        on_checkpoint: Receives each new checkpoint's path, which is valid until the call returns.

    Raises:
        DivergenceError: Training diverged. No model is saved.
        TrainingStopped: `on_progress` raised it. No model is saved.
    """
    job = TrainingJob(config, model_directory, on_progress, checkpoint_path, on_checkpoint)
    [(_, outcome)] = run_training_group(
        [job], corpus, cache_directory=cache_directory, device=device
    )
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_training_group(
    jobs: Sequence[TrainingJob],
    corpus: Corpus,
    *,
    cache_directory: Path,
    device: torch.device | None = None,
) -> Iterator[tuple[int, TrainedModel | DivergenceError | TrainingStopped]]:
    """Train `jobs` as one batch, and yield (job index, outcome) as soon as each job ends.

    A `TrainedModel` has been saved to its job's `model_directory`. The other jobs wait while the
    caller handles an outcome. The other arguments are those of `run_training`.

    Raises:
        ValueError: Several jobs do not have the same `get_group_key`, or it is None.
    """
    if len(jobs) > 1:
        keys = {get_group_key(job.config, corpus) for job in jobs}
        if len(keys) > 1 or None in keys:
            raise ValueError("the jobs of a group must have one get_group_key that is not None")
    indices: dict[Member, int] = {}
    validators: dict[Member, Validator] = {}
    data = None
    for index, job in enumerate(jobs):
        generator = _build_generator(job.config, corpus, device or select_device())
        data = data or load_tokenized_dataset(
            corpus.get_split("train"),
            corpus.split_fingerprints["train"],
            generator.codec,
            cache_directory,
        )
        validator = _build_validator(job.config, generator, corpus)
        member = _build_member(job, generator, data, has_validation=bool(validator.examples))
        indices[member] = index
        validators[member] = validator

    def validate(members: Sequence[Member], on_progress: ProgressCallback) -> list[Validation]:
        """Decode and score dev for `members`."""
        return validate_group([validators[member] for member in members], on_progress)

    for member in train_members(list(indices), validate):
        index = indices.pop(member)
        validator = validators.pop(member)
        yield index, member.error or _save_model(jobs[index], member, validator, corpus)


def _build_generator(config: TrialConfig, corpus: Corpus, device: torch.device) -> Generator:
    """Build the untrained model of `config` on `device`, from its seed."""
    check_precision(config.decode.precision, device)
    check_precision(config.select.precision, device)
    torch.manual_seed(config.seed)
    model: Model
    codec: Codec
    revision = config.backbone_revision
    if supports_groups(config):
        model, codec = build_model_on_shared_backbone(config, corpus, revision, device)
    else:
        clear_shared_backbone()
        model, codec = build_model(config, corpus.get_split("train"), revision)
    manifest = Manifest(
        config, to_dict(config.decode), config.find_revision(), read_config=config.read
    )
    return Generator(model.to(device), codec, add_task_profile(manifest, corpus.get_split("train")))


def _build_validator(config: TrialConfig, generator: Generator, corpus: Corpus) -> Validator:
    """Build the validator for the dev graphs that select checkpoints, which may be none."""
    examples = [corpus.get_split("dev")[row] for row in sample_selection_rows(config, corpus)]
    return Validator(generator, config, examples, config.select.protocol or corpus.protocol)


def _build_member(
    job: TrainingJob, generator: Generator, data: TokenizedDataset, has_validation: bool
) -> Member:
    """Build the training state of `job`, from its checkpoint if it has one."""
    config = job.config
    start = generator.codec.start
    train_config = config.train
    if train_config.cuda_graphs and not supports_groups(config):
        log.warning("train.cuda_graphs is ignored: %s does not support it", config.system)
        train_config = replace(train_config, cuda_graphs=False)
    updater = Updater(generator.model, start, train_config, config.dgp.lambda_, config.seed)

    def save_state(state: checkpoint.TrainingState) -> None:
        """Write a temporary checkpoint and pass its path to `on_checkpoint`."""
        if job.on_checkpoint and distributed.get_rank() == 0:
            with TemporaryDirectory(dir=job.model_directory.parent) as directory:
                path = Path(directory, "checkpoint.safetensors")
                checkpoint.save_checkpoint(path, state, updater)
                job.on_checkpoint(path)

    sampler = BatchSampler(data, config.train, config.seed)
    return Member(
        updater, sampler, has_validation, job.on_progress, job.checkpoint_path, save_state
    )


def _save_model(
    job: TrainingJob, member: Member, validator: Validator, corpus: Corpus
) -> TrainedModel:
    """Save the model of the finished `member` on rank 0, and return it with its result."""
    generator = validator.generator
    if distributed.get_rank() == 0:
        generator.save(job.model_directory)
    history = member.history
    result = TrainingResult(
        steps=history.step,
        best_step=history.step if history.best_step is None else history.best_step,
        curves=history.curves,
        parameters=count_parameters(generator.model),
        truncated={"train": member.sampler.data.truncated_count},
        seconds=history.seconds,
        planned_steps=member.sampler.total_steps,
        selection=None if history.best_score is None else validator.build_score(history.best_score),
    )
    predictions = [Prediction(*fields) for fields in history.best_predictions]
    return TrainedModel(generator, result, sample_selection_rows(job.config, corpus), predictions)


def count_parameters(model: Model) -> ParameterCounts:
    """Count the total, trainable and added (non-backbone) parameters of `model`."""
    sizes = {name: weight.numel() for name, weight in model.named_parameters()}
    return ParameterCounts(
        total=sum(sizes.values()),
        trainable=sum(sizes[name] for name in model.get_trainable_parameters()),
        added=sum(size for name, size in sizes.items() if not name.startswith("backbone.")),
    )
