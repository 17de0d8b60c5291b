"""`g2t serve`: answers HTTP requests with a model's texts."""

from pathlib import Path
from typing import Any

import click

from g2t_platform.cli.generation_options import add_generation_options
from g2t_platform.cli.log_output import configure_warnings
from g2t_platform.cli.loopback import HOST, add_port_option, open_listener
from g2t_platform.cli.options import add_plugins_option
from g2t_platform.cli.signals import stop_on_interrupt


@click.command(name="serve")
@click.argument("model", type=click.Path(path_type=Path))
@add_port_option(default=5001)
@add_generation_options
@add_plugins_option
def serve_model(model: Path, port: int, **model_config: Any) -> None:
    """Serve the model directory MODEL with MLflow's scoring server.

    The server accepts connections only from this machine, and runs until Ctrl-C. POST requests to
    /invocations. If the inputs have ids, the response has each id with its text and findings.

    \b
    g2t serve my_model --port 5001
    """
    with stop_on_interrupt(), open_listener(port) as listener:
        from g2t_platform.exporting.server import load_pyfunc_model, run_scoring_server

        configure_warnings(print_repeats=True)
        pyfunc_model = load_pyfunc_model(model.expanduser(), model_config)
        click.echo(f"http://{HOST}:{port}/invocations")
        run_scoring_server(pyfunc_model, listener)
