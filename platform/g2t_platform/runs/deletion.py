"""Executes a deletion plan, in an order that is safe to interrupt and to repeat."""

import re

from g2t_platform.reports.files import write_report
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.results.weights import MANIFEST_FILE
from g2t_platform.runs.deletion_plan import DeletionPlan
from g2t_platform.storage import Storage, StorageError
from g2t_platform.tracking.sync_markers import SyncMarkers
from g2t_platform.tracking.tracker import delete_sweep_runs, track_sweeps

_RECORD_FILES = ("result.json", "model.json", MANIFEST_FILE)
"""Each marks the files of the next as complete: a trial, a trained model, and its weights."""
_REPORT_FILE = re.compile(
    r"report\.(html|md|tex)|(results|search|gains|cost|provenance|trials|by_|published_)\w*\.(csv|tex)"
)
"""Other files in a report's directory are the user's."""


def execute_deletion(storage: Storage, plan: DeletionPlan) -> None:
    """Apply `plan`, and update the reports and MLflow runs that it changes.

    Reports go before the results that they show, and records before the files that they name. The
    sweep's record goes last, so that the same command can finish an interrupted deletion.
    """
    for name in plan.stale_reports:
        for key in storage.list_keys(f"reports/{name}"):
            if _REPORT_FILE.fullmatch(key.removeprefix(f"reports/{name}/")):
                storage.delete(key)
    if plan.deleted_sweep:
        storage.delete_directory(f"reports/{plan.deleted_sweep}")
    for file_name in _RECORD_FILES:
        for directory in plan.directories:
            storage.delete(f"{directory}/{file_name}")
    for directory in plan.directories:
        storage.delete_directory(directory)
        # `LocalStorage.delete_directory` ignores errors, such as a denied permission.
        if remaining_keys := storage.list_keys(directory):
            raise StorageError(f"cannot delete {storage.get_uri(remaining_keys[0])}")
    if plan.deleted_sweep:
        # If this process is killed, the marker makes the next command delete the MLflow runs.
        SyncMarkers(storage).add_marker(plan.deleted_sweep)
        storage.delete(f"sweeps/{plan.deleted_sweep}.json")
    if plan.edited_record:
        plan.edited_record.save(storage)
    for name in plan.stale_reports:
        if record := SweepRecord.load(storage, name):
            write_report(storage, Sweep.load(storage, record))
    _update_mlflow(storage, plan)


def _update_mlflow(storage: Storage, plan: DeletionPlan) -> None:
    """Delete the MLflow runs of the results that `plan` deleted."""
    if plan.deleted_sweep:
        delete_sweep_runs(storage, plan.deleted_sweep)
    if record := plan.edited_record:
        with track_sweeps(storage, Sweep.load(storage, record)):
            pass  # The tracker deletes the runs that the sweep no longer has.
