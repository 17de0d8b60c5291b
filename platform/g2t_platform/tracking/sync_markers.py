"""Keeps a marker file in storage for each sweep whose MLflow runs may be out of date.

The marker is written when the sweep starts, so it survives a killed driver. A running driver
renews a lease in the marker, which shows other drivers that the status RUNNING is correct.
"""

import json
import secrets
import time

from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record

# A driver that has not renewed its lease for this long is considered dead.
LEASE_SECONDS = 120
_MARKER_PREFIX = "untracked"


class SyncMarkers:
    """One driver's access to the markers. Each instance has a random driver ID."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._driver_id = secrets.token_hex(8)

    def list_sweeps(self) -> list[str]:
        """Return the names of the sweeps that have a marker."""
        keys = self._storage.list_keys(_MARKER_PREFIX)
        return [key.removeprefix(f"{_MARKER_PREFIX}/") for key in keys]

    def add_marker(self, sweep_name: str) -> None:
        """Write a marker without a lease. This releases this driver's lease, but no other's."""
        if not self.is_running_elsewhere(sweep_name):
            self._storage.write(_get_marker_key(sweep_name), b"")

    def renew_lease(self, sweep_name: str) -> None:
        """Write a marker with this driver's lease, which expires after `LEASE_SECONDS`."""
        lease = {"driver": self._driver_id, "until": time.time() + LEASE_SECONDS}
        self._storage.write(_get_marker_key(sweep_name), encode_record(lease))

    def is_running_elsewhere(self, sweep_name: str) -> bool:
        """Return whether another driver holds an unexpired lease on the sweep."""
        lease = json.loads(self._storage.read(_get_marker_key(sweep_name)) or "{}")
        return bool(lease) and lease["driver"] != self._driver_id and lease["until"] > time.time()

    def remove_marker(self, sweep_name: str) -> None:
        """Delete the sweep's marker, which records that MLflow is up to date."""
        self._storage.delete(_get_marker_key(sweep_name))


def _get_marker_key(sweep_name: str) -> str:
    """Return the storage key of a sweep's marker."""
    return f"{_MARKER_PREFIX}/{sweep_name}"
