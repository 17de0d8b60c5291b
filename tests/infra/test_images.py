"""The Dockerfile, and the compose file that builds on it."""

import re
import shlex
import tomllib

from mlflow.cli import server

from g2t_platform.cluster.environment import is_secret
from g2t_platform.utils.telemetry import TELEMETRY_OPT_OUTS
from tests.infra.files import INFRA, ROOT, get_pinned_version, load_document

DOCKERFILE = (INFRA / "Dockerfile").read_text().replace("\\\n", "")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SERVICES = load_document("compose.yaml")["services"]


def parse_instructions(name, text=DOCKERFILE):
    return [shlex.split(line) for line in re.findall(rf"^{name} (.*)", text, re.MULTILINE)]


def test_images_have_the_pinned_versions():
    (python,) = re.findall(r"Python ([\d.]+)", (INFRA / "constraints.txt").read_text())
    assert parse_instructions("FROM")[0][0].startswith(f"python:{python}-")
    installs = [words for words in parse_instructions("RUN") if "pip" in words]
    assert len(installs) == DOCKERFILE.count("pip install")
    for words in installs:
        constraints, *packages = words[words.index("--constraint") + 1 :]
        assert ["infra/constraints.txt", constraints] in parse_instructions("COPY")
        for name, _, version in (package.partition("==") for package in packages):
            assert name.startswith("/source") or bool(version) != bool(get_pinned_version(name))


def test_clusters_name_the_same_image_of_this_release():
    (image,) = load_document("kuberay/kustomization.yaml")["images"]
    assert image["newTag"] == PROJECT["project"]["version"]
    assert load_document("aws.yaml")["docker"]["image"] == f"{image['newName']}:{image['newTag']}"


def test_image_disables_telemetry_and_has_the_paper_profile():
    variables = dict(word.split("=") for words in parse_instructions("ENV") for word in words)
    assert variables.items() >= (TELEMETRY_OPT_OUTS | {"G2T_PROFILE": "paper"}).items()


def test_no_container_runs_as_root():
    _, _, mlflow, node = re.split(r"^FROM ", DOCKERFILE, flags=re.MULTILINE)
    # A number, because Kubernetes cannot tell whether a name is root's.
    assert parse_instructions("USER", mlflow) == parse_instructions("USER", node) == [["1000"]]
    for service in SERVICES.values():
        assert service["user"].split(":")[0] not in ("0", "root")


def test_build_context_has_what_the_images_need():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    allowed = [ROOT / rule[1:] for rule in rules if rule.startswith("!")]
    needed = ["pyproject.toml", PROJECT["project"]["readme"]]
    needed += PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed += [source for source, _ in parse_instructions("COPY")]
    assert "*" in rules
    for path in (ROOT / name for name in needed):
        assert path.exists() and any(path.is_relative_to(directory) for directory in allowed)


def test_every_script_that_a_file_starts_exists():
    files = [path for path in INFRA.rglob("*") if path.suffix in (".yaml", ".service")]
    scripts = {name for path in files for name in re.findall(r"\w+/\w+\.py", path.read_text())}
    assert "jobs/reproduce.py" in scripts
    assert [name for name in scripts if not (ROOT / name).exists()] == []


def test_compose_has_no_secret_and_no_default_for_one():
    variables = [item for service in SERVICES.values() for item in service["environment"].items()]
    secrets = [v for k, v in variables if is_secret(k, v or "") and not k.endswith("_PATH")]
    assert secrets and all(re.fullmatch(r"\$\{\w+:\?\}", value) for value in secrets)


def test_compose_publishes_on_loopback_and_only_what_authenticates():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {
        "mlflow": ["${LISTEN_ADDRESS:-127.0.0.1}:5000:5000"],
        "s3": ["${LISTEN_ADDRESS:-127.0.0.1}:8333:8333"],
    }
    # Without keys, SeaweedFS admits everyone.
    assert SERVICES["s3"]["environment"].keys() == {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
    options = server.make_context("server", shlex.split(SERVICES["mlflow"]["command"])[2:]).params
    assert (options["app_name"], options["port"]) == ("basic-auth", 5000)
