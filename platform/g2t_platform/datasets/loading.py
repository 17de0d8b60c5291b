"""Resolves the value of `data=` and loads its corpus."""

import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from g2t_core.data.catalogue import DATASETS
from g2t_core.data.corpus import SPLITS, Corpus, format_split_alias, make_missing_split_error
from g2t_core.data.readers import read_examples, resolve_columns
from g2t_core.data.readers.config import DEFAULT_READ_CONFIG, ReadConfig
from g2t_core.data.split_discovery import find_split_files, read_splits
from g2t_core.data.splitting import split_examples
from g2t_core.errors import UserError, look_up_name, make_unknown_name_error
from g2t_core.graph import Example
from g2t_platform.datasets.locations import (
    DatasetLocation,
    list_dataset_locations,
    list_files,
    open_data_storage,
    open_local_copy,
)
from g2t_platform.storage import StorageError
from g2t_platform.utils.paths import get_home_directory

ExamplesBySplit = Mapping[str, Sequence[Example]]
log = logging.getLogger(__name__)


class LicensedDataError(UserError):
    """A licensed dataset, which cannot be downloaded, is missing."""


def load_corpus(
    data: str,
    splits: Collection[str] | None = None,
    *,
    download: bool = True,
    read_config: ReadConfig = DEFAULT_READ_CONFIG,
) -> Corpus:
    """Return the corpus that `data` names.

    Args:
        data: A dataset name, a file to split, or a directory of splits. It may end with split
            aliases, such as `:train=dev,test=dev`.
        splits: The splits to read, all of which are required. By default a named dataset requires
            all three; a directory, or a named dataset with `download=False`, gives those it has.
        download: Whether to download the missing splits of a named dataset.
        read_config: The language, predicates, sheet and columns to read.

    Raises:
        UserError: `data` is unknown or invalid, or a required split is unavailable.
    """
    source, aliases = _parse_data(data)
    for split in splits or ():
        _validate_split(split)
    source_by_split = {split: aliases.get(split, split) for split in splits or SPLITS}
    source_splits = list(dict.fromkeys(source_by_split.values()))
    required_splits = source_splits if splits else list(aliases.values())
    if source in DATASETS:
        location = _find_most_complete_location(source, source_splits)
        missing_splits = [
            split for split in source_by_split if source_by_split[split] not in location.splits
        ]
        if missing_splits and download:
            hint = ""
            if location.splits and not splits:
                hint = f", or use {format_split_alias(data, missing_splits, location.splits)}"
            location = _ensure_splits(source, source_splits, hint)
        elif not location.splits or set(required_splits) - location.splits.keys():
            raise UserError(
                f"{location.uri} has no {missing_splits[0]} split; "
                f"run `g2t data fetch {source}` to download it or to see instructions"
            )
        examples = _read_named_dataset(source, location, source_splits, read_config)
        name = source
        protocol = DATASETS[source].protocol
    else:
        examples, read_config = _read_user_data(source, source_splits, required_splits, read_config)
        name = Path(resolve_data_path(source)).name
        protocol = Corpus.protocol
    corpus_splits = {
        split: examples[source_by_split[split]]
        for split in SPLITS
        if source_by_split.get(split) in examples
    }
    return Corpus(name + data.removeprefix(source), corpus_splits, protocol, read_config)


def is_named_dataset(data: str) -> bool:
    """Return whether `data` names a dataset in the catalogue, as opposed to a path."""
    source, _ = _parse_data(data)
    return source in DATASETS


def resolve_data_path(data: str) -> str:
    """Return `data` with its path made absolute, so that it loads from any working directory."""
    source, _ = _parse_data(data)
    if source in DATASETS or "://" in source:
        return data
    # Symlinks are not resolved, because the target's name may not indicate the file format.
    return os.path.normpath(Path(source).expanduser().absolute()) + data.removeprefix(source)


def fetch_dataset(name: str) -> str:
    """Download a dataset unless it is present, validate it, and return its directory.

    Raises:
        UserError: If a verified split differs from the catalogue. An unverified one only warns.
    """
    dataset = look_up_name("dataset", name, DATASETS)
    location = _ensure_splits(name, SPLITS)
    with location.open_splits(SPLITS) as directory:
        for split, spec in dataset.splits.items():
            mismatch = spec.describe_mismatch(spec.read_examples(directory, location.files))
            if mismatch and spec.is_verified:
                raise UserError(
                    f"{location.uri}: {split} {mismatch}; remove its files and fetch it again"
                )
            if mismatch:
                _warn_about_mismatch(name, location, split, mismatch)
    return location.uri


def list_available_splits(name: str) -> list[str]:
    """Return the splits of the dataset `name` that can be loaded without a download."""
    return list(_find_most_complete_location(name, SPLITS).splits)


def needs_download(data: str) -> bool:
    """Return whether `load_corpus(data)` would download anything."""
    source, aliases = _parse_data(data)
    if source not in DATASETS or DATASETS[source].license_url:
        return False
    source_splits = _list_source_splits(aliases)
    location = _find_most_complete_location(source, source_splits)
    return any(split not in location.splits for split in source_splits)


def check_licensed_data(data: str) -> None:
    """Raise a `LicensedDataError` if `data` is licensed and lacks a split. Nothing is parsed."""
    source, aliases = _parse_data(data)
    if source in DATASETS and DATASETS[source].license_url:
        _ensure_splits(source, _list_source_splits(aliases))


def _parse_data(data: str) -> tuple[str, dict[str, str]]:
    """Split `data` into its source, which is a dataset name or a path, and its split aliases.

    >>> _parse_data("amr_bio:train=dev,test=dev")
    ('amr_bio', {'train': 'dev', 'test': 'dev'})
    """
    if not data.strip():
        raise UserError("data is empty; expected a dataset name, a file or a directory")
    match = re.fullmatch(r"(.+):(\w+=\w+(?:, ?\w+=\w+)*)", data)
    if not match or Path(data).exists():
        return data, {}
    pairs = re.findall(r"(\w+)=(\w+)", match[2])
    aliases = {_validate_split(split): _validate_split(target) for split, target in pairs}
    if len(aliases) < len(pairs):
        raise UserError(f"data={data} assigns one split twice")
    return match[1], aliases


def _validate_split(split: str) -> str:
    """Return `split` unchanged. Raise `UserError` if it is not train, dev or test."""
    if split not in SPLITS:
        raise make_unknown_name_error("split", split, SPLITS)
    return split


def _list_source_splits(aliases: Mapping[str, str]) -> list[str]:
    """Return the distinct splits that supply train, dev and test under `aliases`."""
    return list(dict.fromkeys(aliases.get(split, split) for split in SPLITS))


def _find_most_complete_location(name: str, splits: Collection[str]) -> DatasetLocation:
    """Return the first location of the dataset `name` that has the most of `splits`."""
    return max(
        list_dataset_locations(name), key=lambda location: len(location.splits.keys() & splits)
    )


def _read_named_dataset(
    name: str, location: DatasetLocation, splits: Collection[str], config: ReadConfig
) -> ExamplesBySplit:
    """Read those of `splits` that `location` has, and warn if any differs from the catalogue."""
    available_splits = [split for split in splits if split in location.splits]
    with location.open_splits(available_splits) as directory:
        examples_by_split = {
            split: location.splits[split].read_examples(directory, location.files, config)
            for split in available_splits
        }
    for split, examples in examples_by_split.items():
        if mismatch := location.splits[split].describe_mismatch(examples):
            _warn_about_mismatch(name, location, split, mismatch)
    _check_triples_in_all_splits(location.uri, examples_by_split)
    return examples_by_split


def _warn_about_mismatch(name: str, location: DatasetLocation, split: str, mismatch: str) -> None:
    """Log that a split of the dataset `name` differs from its catalogue entry."""
    if location.splits[split].is_verified:
        consequence = f", so its scores are not comparable with those on {name}"
    else:
        consequence = (
            "; that count is unverified, so the files are used: check that they are complete"
        )
    log.warning("%s: %s %s%s", location.uri, split, mismatch, consequence)


def _ensure_splits(name: str, splits: Collection[str], hint: str = "") -> DatasetLocation:
    """Return a location that has `splits`, downloading the dataset `name` if necessary.

    A file lock ensures that only one of several concurrent processes downloads it.

    Raises:
        UserError: The dataset is licensed, or the download failed. The message ends with `hint`.
    """
    from g2t_platform.datasets.download import download_dataset

    dataset = DATASETS[name]
    home_directory = get_home_directory()
    home_directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home_directory / f"fetch-{name}.lock")
    with lock, TemporaryDirectory(prefix="fetch-", dir=home_directory) as temp_directory:
        location = _find_most_complete_location(name, splits)
        missing_splits = [split for split in splits if split not in location.splits]
        if not missing_splits:
            return location
        missing_files = ", ".join(
            dataset.splits[split].patterns[0].lstrip("*") for split in missing_splits
        )
        if dataset.license_url:
            raise LicensedDataError(
                f"{name} is licensed and cannot be fetched; get it from {dataset.license_url}\n"
                f"Unpack it in {location.uri}, which lacks {missing_files}{hint}"
            )
        try:
            file_names = download_dataset(dataset, Path(temp_directory))
        except UserError as error:
            subdirectory = dataset.downloads[0].directory
            content = (
                f"the content of the archive's {subdirectory}" if subdirectory else "the files"
            )
            notice = f"; {dataset.download_notice}" if dataset.download_notice else ""
            raise UserError(
                f"cannot fetch {name}: {error}{notice}\n"
                f"Put {content} in {location.uri}, which lacks {missing_files}{hint}"
            ) from None
        _store_download(name, Path(temp_directory), file_names)
        return _find_most_complete_location(name, splits)


def _store_download(name: str, directory: Path, file_names: list[str]) -> None:
    """Copy downloaded files to `G2T_DATA`, or to `G2T_HOME/data` if that fails."""
    preferred, *fallbacks = list_dataset_locations(name)
    try:
        preferred.add_files(directory, file_names)
    except StorageError as error:
        if not fallbacks:
            raise
        log.warning("%s\nStoring %s in %s instead", error, name, fallbacks[0].uri)
        fallbacks[0].add_files(directory, file_names)


def _read_user_data(
    source: str, splits: Collection[str], required_splits: Collection[str], config: ReadConfig
) -> tuple[ExamplesBySplit, ReadConfig]:
    """Read `splits` from the directory `source`, or divide the file `source` into splits.

    Also return `config` with the columns of the first training file, which apply to all files.
    """
    with _open_source(source) as path:
        if not path.is_dir():
            config = resolve_columns(path, config)
            return split_examples(tuple(read_examples(path, config)), source), config
        files_by_split = find_split_files(path)
        missing_splits = [split for split in required_splits if split not in files_by_split]
        if missing_splits:
            raise make_missing_split_error(source, missing_splits[0], files_by_split)
        config = resolve_columns(next(iter(files_by_split.values()))[0], config)
        examples_by_split = read_splits(files_by_split, splits, config)
    _check_triples_in_all_splits(source, examples_by_split)
    return examples_by_split, config


def _check_triples_in_all_splits(source: str, examples_by_split: ExamplesBySplit) -> None:
    """Raise `UserError` if some splits have triples and others have none.

    Otherwise a model trained on triples would be evaluated on entities alone, or the reverse.
    """
    splits_without_triples = [
        split
        for split, examples in examples_by_split.items()
        if not any(example.graph.triples or example.graph.amr for example in examples)
    ]
    if 0 < len(splits_without_triples) < len(examples_by_split):
        raise UserError(
            f"{source}: the {splits_without_triples[0]} split has no triples, unlike the others"
        )


@contextmanager
def _open_source(source: str) -> Iterator[Path]:
    """Yield a local path for the file or directory `source`, downloading it if it is on S3."""
    if "://" not in source:
        path = Path(source).expanduser()
        if not path.exists() and not path.suffix and len(path.parts) == 1:
            raise make_unknown_name_error("dataset or directory", source, DATASETS)
        try:
            yield path
        except OSError as error:
            raise UserError(f"{error.filename}: {error.strerror}") from None
        return
    parent, _, name = source.rstrip("/").rpartition("/")
    storage = open_data_storage(parent)
    if file_names := list_files(storage, name):
        with open_local_copy(storage, name, file_names) as directory:
            yield directory
    else:
        with open_local_copy(storage, "", [name]) as directory:
            yield directory / name
