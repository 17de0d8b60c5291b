"""A mapping in a temporary file, for the data of a reader that grows with its input."""

import sqlite3
from collections.abc import Iterable
from typing import Any


class DiskMap:
    """Maps strings or integers to strings or integers, in a few megabytes of memory."""

    def __init__(self, items: Iterable[tuple[str | int, str | int]] = ()) -> None:
        # An empty name gives a private database, which moves to disk when it outgrows its cache.
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute("CREATE TABLE map (key PRIMARY KEY, value)")
        self._connection.executemany("INSERT INTO map VALUES (?, ?)", items)

    def __getitem__(self, key: str | int) -> Any:
        row = self._connection.execute("SELECT value FROM map WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return row[0]

    def setdefault(self, key: str | int, value: str | int) -> Any:
        """Store `value` unless `key` is present, and return the value of `key`."""
        cursor = self._connection.execute("INSERT OR IGNORE INTO map VALUES (?, ?)", (key, value))
        return value if cursor.rowcount else self[key]

    def close(self) -> None:
        """Delete the temporary file."""
        self._connection.close()
