"""Plans the sweep of each table group that can run, and lists what the other groups require."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from g2t_core.data.catalogue import DATASETS
from g2t_core.data.corpus import SPLITS, Corpus
from g2t_core.data.readers.config import DEFAULT_READ_CONFIG
from g2t_core.errors import UserError
from g2t_core.metrics.scoring import METRICS
from g2t_platform import datasets
from g2t_platform.reports.table import deduplicate
from g2t_platform.reproduction.table_groups import TableGroup
from g2t_platform.storage import Storage, StorageError
from g2t_platform.sweeps.dry_run import list_required_downloads
from g2t_platform.sweeps.plan import Plan, make_plan


@dataclass
class PreflightResult:
    """A table group with its corpus and plan, or with the reasons why it cannot run."""

    table_group: TableGroup
    corpus: Corpus | None = None
    plan: Plan | None = None
    missing_requirements: list[str] = field(default_factory=list)
    """One message for each missing requirement, with the command or key that supplies it."""
    is_dataset_missing: bool = False
    """This alone does not fail a reproduction, because not every user has every dataset."""
    downloads: list[str] = field(default_factory=list)
    """In a dry run, the datasets and models that a real run would download."""


def run_preflight_checks(
    groups: list[TableGroup], storage: Storage, dry_run: bool
) -> list[PreflightResult]:
    """Load the data and plan the sweep of each group. If `dry_run` is true, download nothing.

    Raises:
        UserError: The user's own data is invalid, or storage cannot be read.
    """
    load_corpus = cache(datasets.load_corpus)
    return [_check_group(group, storage, load_corpus, dry_run) for group in groups]


def _check_group(
    group: TableGroup, storage: Storage, load_corpus: Callable[..., Corpus], dry_run: bool
) -> PreflightResult:
    """Return the preflight result of one group."""
    result = PreflightResult(group)
    if dry_run and datasets.needs_download(group.data):
        result.downloads.append(group.data)
    else:
        _load_group_corpus(result, load_corpus)
    if dry_run:
        with _record_missing_requirement(result):
            result.downloads = deduplicate(
                [*result.downloads, *list_required_downloads(group.configs)]
            )
    if group.configs and result.corpus and not (result.missing_requirements or result.downloads):
        with _record_missing_requirement(result):
            result.plan = make_plan(group.spec, storage, load_corpus=load_corpus)
    if group.configs and not result.plan and (dry_run or result.corpus):
        _check_metrics(result)
    return result


def _load_group_corpus(result: PreflightResult, load_corpus: Callable[..., Corpus]) -> None:
    """Set `result.corpus`, or record why a catalogue dataset cannot be loaded."""
    group = result.table_group
    read_config = group.configs[0].read if group.configs else DEFAULT_READ_CONFIG
    if group.data not in DATASETS:
        # An error in user data affects every group, so it is raised and not recorded.
        result.corpus = load_corpus(group.data, read_config=read_config)
        return
    with _record_missing_requirement(result):
        result.corpus = load_corpus(group.data, read_config=read_config)
    if not result.corpus:
        result.is_dataset_missing = len(datasets.list_available_splits(group.data)) < len(SPLITS)


def _check_metrics(result: PreflightResult) -> None:
    """Record the missing requirements of every metric, because planning stops at the first."""
    config = result.table_group.configs[0]
    if config.eval.limit == 0:
        return
    for name in config.metrics.names:
        with _record_missing_requirement(result):
            METRICS[name].check(config.metrics)


@contextmanager
def _record_missing_requirement(result: PreflightResult) -> Iterator[None]:
    """Suppress a `UserError`, and add its message to `result.missing_requirements`."""
    try:
        yield
    except StorageError:
        raise  # It may be transient, so the run must fail instead of reporting tables as not run.
    except UserError as error:
        message = ". ".join(str(error).splitlines())
        if message not in result.missing_requirements:
            result.missing_requirements.append(message)
