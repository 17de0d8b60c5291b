import json
import re

import pytest
import yaml
from jsonschema import Draft4Validator

from tests.infra.files import (
    INFRA,
    find_values,
    get_pinned_version,
    load_document,
    load_documents,
    run_bash,
)

SCHEMAS = {"RayCluster": "rayclusters", "RayJob": "rayjobs", "CronJob": "rayjobs"}
MANIFESTS = ["cluster.yaml", "job.yaml", "weekly.yaml"]


def load_manifest(name):
    return load_document(f"kuberay/{name}")


def forbid_unknown_keys(schema):
    """Make `schema` reject unknown keys, which the published one accepts."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    children = [schema.get("items"), schema.get("additionalProperties")]
    for child in [*children, *schema.get("properties", {}).values()]:
        if isinstance(child, dict):
            forbid_unknown_keys(child)
    return schema


@pytest.fixture(scope="module")
def errors(real_data):
    directory = real_data.parent / "schemas"
    paths = {kind: directory / f"kuberay-1.7.0-{name}.json" for kind, name in SCHEMAS.items()}
    if not all(path.exists() for path in paths.values()):
        pytest.skip("needs KubeRay's schemas in schemas/, beside G2T_DATA")
    schemas = {
        kind: forbid_unknown_keys(json.loads(path.read_text())) for kind, path in paths.items()
    }
    # Of Kubernetes' own kinds, KubeRay's schemas hold the pod and its metadata.
    pod = schemas["CronJob"]["properties"]["spec"]["properties"]["submitterPodTemplate"]
    schemas["CronJob"] = pod
    for kind in ("RayCluster", "RayJob"):
        schemas[kind]["properties"]["metadata"] = pod["properties"]["metadata"]

    def errors(resource):
        validator = Draft4Validator(schemas[resource["kind"]])
        if resource["kind"] == "CronJob":
            (resource,) = find_values(resource, "template")
        return [error.message for error in validator.iter_errors(resource)]

    return errors


@pytest.mark.parametrize("name", MANIFESTS)
def test_manifest_fits_its_schema(errors, name):
    assert errors(load_manifest(name)) == []


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("cluster.yaml", "spec"),
        ("cluster.yaml", "name"),
        ("cluster.yaml", "authOptions"),
        ("cluster.yaml", "maxReplicas"),
        ("cluster.yaml", "secretKeyRef"),
        ("job.yaml", "entrypoint"),
        ("job.yaml", "runAsNonRoot"),
        ("weekly.yaml", "fieldRef"),
    ],
)
def test_misspelt_key_fails(errors, name, key):
    text = (INFRA / "kuberay" / name).read_text()
    messages = errors(yaml.safe_load(re.sub(rf"\b{key}:", f"{key}x:", text, count=1)))
    assert any(f"'{key}x' was unexpected" in message for message in messages)


def test_cluster_has_the_pinned_ray_and_demands_its_token():
    spec = load_manifest("cluster.yaml")["spec"]
    assert spec["rayVersion"] == get_pinned_version("ray")
    assert spec["authOptions"] == {"mode": "token"}
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert not any(find_values(spec, "enableIngress"))


@pytest.mark.parametrize("name", MANIFESTS)
def test_every_container_meets_the_namespaces_restrictions(name):
    namespace, _ = load_documents("kuberay/namespace.yaml")
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    resource = load_manifest(name)
    containers = [container for pod in find_values(resource, "containers") for container in pod]
    (image,) = load_manifest("kustomization.yaml")["images"]
    assert {container["image"] for container in containers} == {image["name"]}
    for container in [*containers, *find_values(resource, "autoscalerOptions")]:
        assert container["securityContext"] == {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }


def test_head_and_workers_have_the_secrets_and_the_paper_profile():
    (head,), (worker,) = find_values(load_manifest("cluster.yaml"), "containers")
    for node in (head, worker):
        assert node["envFrom"] == [{"secretRef": {"name": "g2t-env"}}]
        assert [v for v in node["env"] if "value" in v] == [
            {"name": "G2T_PROFILE", "value": "paper"}
        ]


def test_head_and_workers_request_ephemeral_storage():
    (head,), (worker,) = find_values(load_manifest("cluster.yaml"), "containers")
    for node, min_gibibytes in [(head, 10), (worker, 30)]:
        request = node["resources"]["requests"]["ephemeral-storage"]
        assert int(request.removesuffix("Gi")) >= min_gibibytes


def test_jobs_address_the_cluster():
    name = load_manifest("cluster.yaml")["metadata"]["name"]
    assert load_manifest("job.yaml")["spec"]["clusterSelector"] == {"ray.io/cluster": name}
    (variables,) = find_values(load_manifest("weekly.yaml"), "env")
    assert f"http://{name}-head-svc:8265" in find_values(variables, "value")
    assert list(find_values(variables, "secretKeyRef")) == [{"name": name, "key": "auth_token"}]


# Like Ray's commands, it refuses to delete a running job or to reuse an id, and else exits with 0.
RAY_JOB = """
case $2 in
  delete) [ "$(cat state)" != running ] && rm state ;;
  submit) [ ! -e state ] && echo running > state && echo "$@" >> submitted ;;
  logs) echo "$OUTCOME" > state ;;
  status) echo "Job '$3' $(cat state)" ;;
esac
"""


@pytest.mark.parametrize(
    ("outcomes", "submissions"),
    [
        (["succeeded"], 1),
        (["failed", "was stopped", "succeeded"], 3),
        # The pod lost the log's stream, and the job went on.
        (["running", "succeeded"], 1),
    ],
)
def test_retry_follows_a_running_job_and_resumes_an_ended_one(tmp_path, outcomes, submissions):
    ((_, _, script),) = find_values(load_manifest("weekly.yaml"), "command")
    for outcome in outcomes:
        pod = run_bash(script, RAY_JOB, tmp_path, LABEL="tick-1", OUTCOME=outcome)
        assert (pod.returncode == 0) == (outcome == "succeeded")
    lines = (tmp_path / "submitted").read_text().splitlines()
    assert [line.split(" -- ")[1] for line in lines] == submissions * [
        "python jobs/reproduce.py label=tick-1"
    ]
