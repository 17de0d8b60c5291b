"""`g2t generate`: generates a text for each graph in a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from g2t_core.errors import UserError
from g2t_platform.cli.generation_options import add_generation_options
from g2t_platform.cli.options import add_plugins_option, add_read_options
from g2t_platform.cli.signals import handle_interrupt


@click.command(name="generate")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--output",
    "-o",
    "output_path",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write each input's id, text and findings to a .csv, .jsonl or .xlsx file. The same "
    "command resumes an interrupted run. Default: print one line of text for each input.",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Replace an output file that g2t did not write, and discard an unfinished run with "
    "another model, input or settings.",
)
@add_generation_options
@click.option(
    "--check",
    is_flag=True,
    help="Check the texts of plain beam search too, and print the number of flagged texts.",
)
@click.option(
    "--truncate",
    is_flag=True,
    help="Use plain beam search, and truncate a graph that exceeds input.max_tokens, as evaluation "
    "does. Default: describe such a graph in parts.",
)
@add_plugins_option
@add_read_options
def generate_texts(
    model: Path,
    file: Path,
    output_path: Path | None,
    overwrite: bool,
    read_settings: dict[str, Any],
    **generation_options: Any,
) -> None:
    """Generate a text for each graph in FILE.

    MODEL is a model directory. Its decoding settings, language and predicate filters are the
    defaults. Texts that may omit or add a fact are reported on stderr.

    \b
    g2t generate my_model new.xlsx --output texts.xlsx
    g2t generate my_model new.ttl --raw decode.beams=8
    """
    from g2t_core.data.readers import read_examples
    from g2t_core.decoding.output_records import is_checked_by_default
    from g2t_core.models.loading import Manifest
    from g2t_platform.outputs.describer import GenerationOptions
    from g2t_platform.outputs.output_file import OutputFile
    from g2t_platform.outputs.printing import print_texts
    from g2t_platform.outputs.writing import write_output_file

    options = GenerationOptions(model.expanduser(), **generation_options)
    if overwrite and output_path is None:
        raise UserError("--overwrite needs --output")
    manifest = Manifest.from_directory(options.model_directory)
    examples = read_examples(file, replace(manifest.read_config, **read_settings))
    if output_path is None:
        print_texts(examples, options)
        return
    output = OutputFile(output_path, overwrite)
    output.check_not_input(file)
    check = options.check or is_checked_by_default(manifest)
    with handle_interrupt():
        write_output_file(examples, replace(options, check=check), output)
