"""Prints one line of text for each input."""

from collections.abc import Iterable
from contextlib import closing

from tqdm import tqdm

from g2t_core.decoding.describing import WINDOW_SIZE
from g2t_core.graph import Example
from g2t_platform.outputs.describer import Describer, GenerationOptions
from g2t_platform.outputs.input_snapshot import take_snapshot
from g2t_platform.outputs.status import StatusReporter


def print_texts(examples: Iterable[Example], options: GenerationOptions) -> None:
    """Print the text of each example to stdout, and its problems to stderr."""
    with take_snapshot(examples) as snapshot:
        describer = Describer(options)
        show_progress = snapshot.input_count > WINDOW_SIZE
        with closing(StatusReporter(snapshot.input_count, show_progress, None)) as status:
            line_count = 0
            for chunk in snapshot.iter_chunks(WINDOW_SIZE):
                status.report_progress(line_count)
                for record in describer.describe_chunk(chunk, line_count + 1):
                    line_count += 1
                    tqdm.write(record["text"])
                    status.add_record(f"line {line_count}", record)
    status.print_summary(include_zero=options.check)
