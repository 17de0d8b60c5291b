import botocore.session
import pytest
from botocore.validate import ParamValidator
from jsonschema import ValidationError
from ray.autoscaler._private.util import prepare_config, validate_config

from tests.infra.files import find_values, load_document, run_bash

START_COMMAND_KEYS = ["head_start_ray_commands", "worker_start_ray_commands"]


@pytest.fixture
def config():
    """With Ray's defaults filled in, as `ray up` has it."""
    return prepare_config(load_document("aws.yaml"))


def test_file_fits_rays_schema(config):
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert "--env=G2T_PROFILE=paper" in config["docker"]["run_options"]
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []


@pytest.mark.parametrize(("section", "key"), [(None, "auth_mode"), ("docker", "run_options")])
def test_misspelt_key_fails(config, section, key):
    keys = config.get(section, config)
    keys[f"{key}x"] = keys.pop(key)
    with pytest.raises(ValidationError, match=f"'{key}x' was unexpected"):
        validate_config(config)


def test_provider_and_node_configs_are_valid(config):
    assert config["provider"].keys() <= {
        "type",
        "region",
        "availability_zone",
        "cache_stopped_nodes",
    }
    ec2 = botocore.session.get_session().get_service_model("ec2")
    shape = ec2.operation_model("RunInstances").input_shape
    head, worker = find_values(config, "node_config")
    for node in (head, worker):
        request = node | {"MinCount": 1, "MaxCount": 1}
        assert ParamValidator().validate(request, shape).generate_report() == ""
        assert ParamValidator().validate(request | {"ImageID": "x"}, shape).has_errors()
        assert node["InstanceType"] in shape.members["InstanceType"].enum


def start_node(commands, settings, home):
    (home / ".config/g2t").mkdir(parents=True)
    (home / ".config/g2t/env").write_text(settings)
    (command,) = [command for command in commands if "ray start" in command]
    return run_bash(command, "printenv MLFLOW_TRACKING_PASSWORD", home)


@pytest.mark.parametrize("commands", START_COMMAND_KEYS)
def test_node_gets_its_secrets_as_they_are_written(config, commands, tmp_path):
    password = "a b$HOME'\\n#=`c`"
    settings = f"# Mine\n\nG2T_STORAGE=s3://runs\nMLFLOW_TRACKING_PASSWORD={password}"
    assert start_node(config[commands], settings, tmp_path).stdout == f"{password}\n"


@pytest.mark.parametrize("commands", START_COMMAND_KEYS)
def test_no_node_starts_without_storage(config, commands, tmp_path):
    node = start_node(config[commands], "MLFLOW_TRACKING_PASSWORD=x\n", tmp_path)
    assert node.returncode and not node.stdout and "G2T_STORAGE" in node.stderr
