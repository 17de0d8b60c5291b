"""A temporary copy of the graphs and ids in an input file.

The file is parsed once, before generation starts. An invalid record therefore fails early, and a
file that is saved again during a run cannot pair one version's ids with another version's graphs.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

_MAX_BYTES_IN_MEMORY = 1 << 22


@dataclass(frozen=True)
class InputSnapshot:
    """The inputs of one run, without their reference texts."""

    file: IO[bytes]
    """One JSON list for each input."""
    input_count: int
    has_ids: bool
    """Whether any input has an id."""
    digest: str
    """The SHA-256 of all ids and graphs, in order."""

    def iter_examples(self) -> Iterator[Example]:
        """Yield the inputs. If none has an id, the ids are their numbers, counted from 1."""
        self.file.seek(0)
        for number, line in enumerate(self.file, start=1):
            input_id, triples, entities, title, amr = json.loads(line)
            graph = Graph(tuple(map(tuple, triples)), tuple(entities), title, amr)
            yield Example(graph, id=input_id if self.has_ids else str(number))

    def iter_chunks(self, chunk_size: int) -> Iterator[list[Example]]:
        """Yield the inputs in lists of `chunk_size`. The last list may be shorter."""
        examples = self.iter_examples()
        while chunk := list(islice(examples, chunk_size)):
            yield chunk


@contextmanager
def take_snapshot(examples: Iterable[Example]) -> Iterator[InputSnapshot]:
    """Yield a snapshot of `examples`. Its file has no name, so a killed process leaves nothing."""
    file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115
    try:
        yield _copy_examples(examples, file)
    finally:
        with suppress(OSError):  # On a full disk, closing repeats the failed write.
            file.close()


def _copy_examples(examples: Iterable[Example], file: IO[bytes]) -> InputSnapshot:
    """Write the id and the graph of each example to `file`."""
    digest = hashlib.sha256()
    input_count = 0
    has_ids = False
    try:
        for example in examples:
            graph = example.graph
            values = [example.id, graph.triples, graph.entities, graph.title, graph.amr]
            line = f"{json.dumps(values)}\n".encode()
            file.write(line)
            digest.update(line)
            input_count += 1
            has_ids = has_ids or example.id is not None
        file.flush()
    except OSError as error:  # The readers raise `UserError` for the input file.
        raise UserError(
            f"cannot copy the inputs to {gettempdir()}: {error.strerror}; set TMPDIR"
        ) from error
    return InputSnapshot(file, input_count, has_ids, digest.hexdigest())
