"""`g2t ui`: serves the MLflow web interface."""

import click

from g2t_platform.cli.loopback import HOST, add_port_option, open_listener


@click.command(name="ui")
@add_port_option(default=5000)
def serve_ui(port: int) -> None:
    """Serve the MLflow web interface on localhost.

    The server accepts connections only from this machine, and runs until Ctrl-C.
    """
    from g2t_platform.tracking import store
    from g2t_platform.tracking.server import serve_mlflow_ui

    with store.get_lock():
        uri = store.get_tracking_uri()
        if store.is_server_uri(uri):
            server_uri = store.redact_credentials(uri)
            click.echo(f"The runs are on the server in MLFLOW_TRACKING_URI: {server_uri}")
            return
        _, experiment_id = store.open_experiment()
    open_listener(port).close()
    click.echo(
        f"http://{HOST}:{port}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    )
    serve_mlflow_ui(uri, HOST, port)
