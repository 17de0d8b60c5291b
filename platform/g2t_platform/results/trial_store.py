"""Reads and writes a trial's scores and predictions. It is finished if `result.json` exists."""

import re
from dataclasses import asdict

from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage, StorageError
from g2t_platform.storage.records import encode_record, read_record

_TEMPORARY_DIRECTORY = re.compile("progress|[0-9a-f]{8}")
"""The second alternative matches an attempt's directory. Any other name belongs to the user."""


class TrialStore:
    """The files of one trial, under `trials/NAME/`."""

    def __init__(self, storage: Storage, name: str) -> None:
        self.storage = storage
        self.prefix = f"trials/{name}"
        self._result_key = f"{self.prefix}/result.json"

    def load_record(self) -> TrialRecord | None:
        """Return the trial's record, or None if the trial has not finished."""
        return read_record(self.storage, self._result_key, TrialRecord)

    def save_result(self, record: TrialRecord) -> None:
        """Store the predictions and then `record`, unless another attempt has finished first."""
        fields = asdict(record)
        try:
            for split, texts in fields["result"].pop("predictions").items():
                lines = "".join(" ".join(text.splitlines()) + "\n" for text in texts)
                self.storage.write(record.get_predictions_key(split), lines.encode())
            self.storage.create(self._result_key, encode_record(fields))
        except StorageError:
            # The cleanup of a concurrent attempt deletes this attempt's directory.
            if not self.load_record():
                raise
        self.delete_temporary_files()

    def delete_temporary_files(self) -> None:
        """Delete a finished trial's progress files and other attempts."""
        # The stored record names the attempt to keep. The result of `create` cannot: a retried
        # request can succeed and still report that the key exists.
        record = self.load_record()
        assert record
        names = {key.split("/")[2] for key in self.storage.list_keys(self.prefix)}
        for name in filter(_TEMPORARY_DIRECTORY.fullmatch, names - {record.attempt}):
            self.storage.delete_directory(f"{self.prefix}/{name}")

    def save_traceback(self, text: str) -> str:
        """Store the traceback of a failed attempt, and return its URI."""
        key = f"{self.prefix}/progress/traceback.txt"
        self.storage.write(key, text.encode())
        return self.storage.get_uri(key)
