"""Writes the records of all inputs to an output file, and resumes an interrupted run."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_platform.outputs.checkpoint import Checkpoint, open_checkpoint
from g2t_platform.outputs.describer import Describer, GenerationOptions
from g2t_platform.outputs.formats import OutputFormat
from g2t_platform.outputs.input_snapshot import InputSnapshot, take_snapshot
from g2t_platform.outputs.output_file import OutputFile
from g2t_platform.outputs.status import StatusReporter
from g2t_platform.storage import StorageError
from g2t_platform.utils.progress import print_status

MAX_LISTED_TEXTS = 20
"""How many flagged texts are listed on stderr. The output file has the problems of all."""


def write_output_file(
    examples: Iterable[Example], options: GenerationOptions, output: OutputFile
) -> None:
    """Write a record for each example to `output`, which changes only once it is complete.

    Raises:
        UserError: `output` cannot be written or must not be replaced, another process is writing
            it, or its unfinished run has another model, input or settings.
    """
    with _report_write_error(output), open_checkpoint(output.path) as checkpoint:
        output.check_replaceable()
        with take_snapshot(examples) as snapshot:
            output.format.check_inputs(snapshot)
            describer = Describer(options)
            fingerprint = {"the input": snapshot.digest, **describer.compute_fingerprint()}
            run_id = hashlib.sha256(json.dumps(fingerprint).encode()).hexdigest()
            checkpoint.start_run(fingerprint, output.overwrite)
            if not output.overwrite and output.read_receipt() == run_id:
                print_status(f"{output.name} already has the texts of this model and input.")
            else:
                _write_records(describer, snapshot, checkpoint, output, run_id)
        checkpoint.delete_run()


def _write_records(
    describer: Describer,
    snapshot: InputSnapshot,
    checkpoint: Checkpoint,
    output: OutputFile,
    run_id: str,
) -> None:
    """Generate the chunks that `checkpoint` lacks, and then convert all chunks to `output`."""
    if checkpoint.has_chunks:
        print_status(f"Resuming from {checkpoint.directory}")
    with closing(StatusReporter(snapshot.input_count, True, MAX_LISTED_TEXTS)) as status:
        chunk_count = _complete_chunks(describer, snapshot, checkpoint, output.format, status)
    with checkpoint.create_staging_directory() as staging_directory:
        staged_path = staging_directory / "incomplete"
        output.format.write_records(staged_path, checkpoint.iter_records(chunk_count))
        output.replace_with(staged_path, run_id)
    status.print_summary(include_zero=True)
    print_status(f"Wrote {snapshot.input_count:,} texts to {output.name}")


def _complete_chunks(
    describer: Describer,
    snapshot: InputSnapshot,
    checkpoint: Checkpoint,
    output_format: OutputFormat,
    status: StatusReporter,
) -> int:
    """Store each chunk that is missing, report on all of them, and return their number."""
    chunk_count = done_count = 0
    for chunk in snapshot.iter_chunks(describer.chunk_size):
        records = checkpoint.read_chunk(chunk_count)
        if records is None:
            status.report_progress(done_count)
            records = describer.describe_chunk(chunk, done_count + 1)
            checkpoint.write_chunk(chunk_count, records)
        chunk_count += 1
        for record in records:
            done_count += 1
            output_format.check_record(record)
            label = f"id {record['id']!r}" if record["id"] else f"input {done_count}"
            status.add_record(label, record)
    return chunk_count


@contextmanager
def _report_write_error(output: OutputFile) -> Iterator[None]:
    """Turn an error of the file system, such as a full disk, into a `UserError`."""
    try:
        yield
    except (OSError, StorageError) as error:
        cause = error.__cause__ if isinstance(error, StorageError) else error
        raise UserError(
            f"cannot write {output.name}: {getattr(cause, 'strerror', None) or error}\n"
            "Once that is fixed, the same command resumes after the texts that were saved"
        ) from error
