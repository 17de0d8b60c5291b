"""Copies a trial's model to a user's directory, without changing the user's other files.

The new model is written to a staging directory and loaded once as a check. It then replaces the
old model through renames, which need no disk space.
"""

import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

import g2t_core
from g2t_core.errors import UserError
from g2t_core.model_files import check_model_files
from g2t_core.models import loading
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage, open_storage
from g2t_platform.storage.base import validate_key
from g2t_platform.storage.disk_full import translate_disk_full_error
from g2t_platform.storage.records import encode_record, read_record

FILE_LIST = "trial.json"
"""Lists the files that g2t wrote, the only ones that a later model may replace."""
STAGING_DIRECTORY = ".g2t-staging"
BACKUP_DIRECTORY = ".g2t-previous"
LOCK_FILE = ".g2t-lock"


@dataclass
class _FileList:
    """The content of `FILE_LIST`."""

    trial: str | None
    """The name of the model's trial, or None while one model replaces another."""
    files: list[str]


def prepare_output(directory: Path, backbone: str) -> None:
    """Create `directory`, and raise `UserError` now if a model could not be written there."""
    if directory == Path(backbone):
        raise UserError(f"output must differ from the backbone directory {directory}")
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"output {directory} cannot be a directory: {error.strerror}") from error
    _read_owned_files(directory)


def write_output(
    storage: Storage, record: TrialRecord, directory: Path, include_backbone: bool = False
) -> None:
    """Copy the model of `record` to `directory`. On any failure the previous model is kept.

    With `include_backbone`, a frozen backbone is stored too, so that the model works offline.

    Raises:
        UserError: If the stored model is missing or damaged, a user's file would be overwritten,
            or `directory` cannot be written.
    """
    if not storage.list_keys(record.model_prefix):
        raise UserError(
            f"the model is missing from {storage.get_uri(record.model_prefix)}; "
            "retrain it with a new label="
        )
    staging_directory = directory / STAGING_DIRECTORY
    advice = f"the new model was not written, and {directory} is unchanged"
    try:
        with translate_disk_full_error(advice), FileLock(directory / LOCK_FILE):
            shutil.rmtree(staging_directory, ignore_errors=True)  # Left by a killed process.
            try:
                _stage_model(storage, record, staging_directory, include_backbone)
                _swap_models(directory, record.name)
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)
                (directory / LOCK_FILE).unlink()
    except OSError as error:
        raise UserError(f"cannot write the model to {directory}: {error.strerror}") from error


def copy_model(directory: Path, target_directory: Path) -> None:
    """Copy the model in `directory`, without the user's other files."""
    for name in _read_owned_files(directory):
        open_storage(directory).download(name, target_directory / name)


def _stage_model(
    storage: Storage, record: TrialRecord, staging_directory: Path, include_backbone: bool
) -> None:
    """Download the model of `record` to `staging_directory`, and check that it loads."""
    try:
        storage.download_directory(record.model_prefix, staging_directory)
        generator = g2t_core.load(staging_directory, "cpu")
    except UserError as error:
        cause = str(error).replace(str(staging_directory), storage.get_uri(record.model_prefix))
        raise UserError(f"{cause}\n{staging_directory.parent} is unchanged") from error
    # Trials that differ only in their `decode.*` settings share a stored model.
    decode_settings = record.config.get("decode", generator.manifest.decode)
    if decode_settings != generator.manifest.decode:
        generator.manifest.decode = decode_settings
        generator.save_settings(staging_directory)
    if include_backbone and generator.manifest.backbone_revision is not None:
        generator.save(staging_directory, include_backbone=True)
        check_model_files(staging_directory)


def _swap_models(directory: Path, trial_name: str) -> None:
    """Replace the model in `directory` by the staged one, and update `FILE_LIST`."""
    staging_directory = directory / STAGING_DIRECTORY
    backup_directory = directory / BACKUP_DIRECTORY
    new_files = _sort_manifest_last(path.name for path in staging_directory.iterdir())
    owned_files = _read_owned_files(directory)
    for name in new_files:
        if name not in owned_files and (directory / name).exists():
            raise UserError(
                f"{directory / name} is not from g2t and was not overwritten; the model is stored, "
                "so the same command with another directory does not retrain it"
            )
    (staging_directory / FILE_LIST).write_bytes(
        encode_record({"trial": trial_name, "files": sorted(new_files)})
    )
    # Both models' files are listed first, so that the command can be repeated after a kill.
    interim_file_list = {"trial": None, "files": sorted({*new_files, *owned_files})}
    old_files = _sort_manifest_last(name for name in owned_files if (directory / name).exists())
    backup_directory.mkdir(exist_ok=True)
    open_storage(directory).write(FILE_LIST, encode_record(interim_file_list))
    # Without its manifest a directory does not load, so a partial swap is never loaded.
    moves = [(directory / name, backup_directory / name) for name in reversed(old_files)]
    moves += [(staging_directory / name, directory / name) for name in (*new_files, FILE_LIST)]
    _move_files_with_rollback(moves)
    shutil.rmtree(backup_directory)


def _move_files_with_rollback(moves: list[tuple[Path, Path]]) -> None:
    """Rename each (source, target) pair, and undo all renames if one of them fails."""
    with ExitStack() as rollback:
        for source, target in moves:
            source.replace(target)
            rollback.callback(target.replace, source)
        rollback.pop_all()


def _sort_manifest_last(names: Iterable[str]) -> list[str]:
    """Return `names` in alphabetical order, with the manifest moved to the end."""
    return sorted(names, key=lambda name: (name == loading.MANIFEST_FILE, name))


def _read_owned_files(directory: Path) -> set[str]:
    """Return the names of the files in `directory` that g2t wrote, according to `FILE_LIST`."""
    try:
        record = read_record(open_storage(directory), FILE_LIST, _FileList)
        return {validate_key(name) for name in record.files} if record else set()
    except UserError as error:
        message = f"{directory / FILE_LIST} is not from g2t; choose another directory"
        raise UserError(message) from error
