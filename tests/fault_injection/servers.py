"""S3 and MLflow servers on loopback: moto and SQLite, or SeaweedFS and Postgres as in infra/."""

import secrets
import shutil
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import boto3

from tests.infra.files import load_document

BUCKET = "g2t"


def generate_credentials():
    names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
    names += ["MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"]
    return {name: secrets.token_hex(12) for name in names}


def start_servers(machine, real):
    """Start S3, with its bucket, and MLflow on `machine`, and return their ports."""
    s3, tracking = _find_free_ports(2)
    variables = machine.variables
    variables["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{s3}"
    store = _start_seaweed(machine, s3) if real else machine.start("moto_server", "--port", s3)
    options = _start_postgres(machine) if real else ["--backend-store-uri", "sqlite:///mlflow.db"]
    mlflow = machine.start(
        *["mlflow", "server", "--host", "127.0.0.1", "--port", tracking, "--workers", "1"],
        *["--artifacts-destination", f"s3://{BUCKET}/mlflow", *options],
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    store.wait_until(lambda: _is_responding(s3, "healthz" if real else ""))
    boto3.client(
        "s3",
        endpoint_url=variables["AWS_ENDPOINT_URL"],
        region_name=variables["AWS_DEFAULT_REGION"],
        aws_access_key_id=variables["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=variables["AWS_SECRET_ACCESS_KEY"],
    ).create_bucket(Bucket=BUCKET)
    mlflow.wait_until(lambda: _is_responding(tracking, "health"))
    return s3, tracking


def _start_seaweed(machine, port):
    names = [
        f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = dict(zip([*names, "s3.port.grpc"], _find_free_ports(7), strict=True)) | {
        "s3.port": port
    }
    return machine.start(
        *[_find_program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"],
        *["-master.telemetry=false", "-volume.max=0", "-master.volumeSizeLimitMB=1024"],
        *["-s3", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"],
        *[f"-{name}={port}" for name, port in ports.items()],
    )


def _start_postgres(machine):
    """Start Postgres, and return MLflow's options for its database and login."""
    (port,) = _find_free_ports(1)
    password = secrets.token_hex(12)
    directory = machine.directory
    (directory / "password").write_text(password)
    (directory / "auth.ini").write_text(
        load_document("compose.yaml")["configs"]["auth"]["content"].replace(
            "///mlflow", "///postgres"
        )
    )
    machine.variables |= {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(port),
        "PGUSER": "mlflow",
        "PGPASSWORD": password,
        "MLFLOW_AUTH_CONFIG_PATH": str(directory / "auth.ini"),
        "MLFLOW_AUTH_ADMIN_USERNAME": machine.variables["MLFLOW_TRACKING_USERNAME"],
        "MLFLOW_AUTH_ADMIN_PASSWORD": machine.variables["MLFLOW_TRACKING_PASSWORD"],
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(12),
    }
    # Postgres refuses to run as root, which the drills are in their namespace.
    nobody = ["unshare", "--map-user=nobody"]
    data = ["-D", directory / "postgres"]
    login = ["--username=mlflow", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
    machine.run(*nobody, _find_program("initdb"), *data, *login)
    server = machine.start(*nobody, _find_program("postgres"), *data, "-h", "127.0.0.1", "-k", "")
    server.wait_until(lambda: "ready to accept connections" in server.output)
    return ["--backend-store-uri", "postgresql+psycopg2:///postgres", "--app-name", "basic-auth"]


def _find_program(name):
    # Debian keeps Postgres's programs off the path.
    path = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    assert path, f"the real servers need `{name}` on the PATH; see docs/operations.md"
    return path


def _find_free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def _is_responding(port, path):
    with suppress(OSError):
        return build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{path}", timeout=20)
    return None
