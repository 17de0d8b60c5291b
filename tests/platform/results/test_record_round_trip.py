"""Reading a released record into its dataclass and encoding it again loses nothing."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from g2t_core.models.loading import Manifest
from g2t_core.serialization import from_dict, to_dict
from g2t_platform.results.evaluation_split import EvaluationSplitRecord
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import open_storage
from g2t_platform.storage.records import encode_record, read_record

STORAGE_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "format_1" / "storage"
RECORD_TYPES = {
    "trials/*/result.json": TrialRecord,
    "sweeps/*.json": SweepRecord,
    "corpora/*/*.json": EvaluationSplitRecord,
}
MANIFEST_PATTERN = "trials/*/*/model/g2t.json"


def assert_contains(actual, expected, location):
    """Assert that `actual` equals `expected`, except that its objects may have more keys."""
    assert type(actual) is type(expected), location
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{location}.{key}"
            assert_contains(actual[key], value, f"{location}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{location}[{index}]")
    else:
        assert actual == expected, location


def list_fixture_paths(pattern):
    paths = sorted(STORAGE_DIRECTORY.glob(pattern))
    assert paths, pattern
    return paths


def test_every_stored_json_file_has_a_tested_record_type():
    patterns = [*RECORD_TYPES, MANIFEST_PATTERN]
    tested_paths = {path for pattern in patterns for path in list_fixture_paths(pattern)}
    assert tested_paths == set(STORAGE_DIRECTORY.rglob("*.json"))


@pytest.mark.parametrize(("pattern", "record_type"), RECORD_TYPES.items())
def test_record_is_reencoded_with_all_stored_keys_and_values(pattern, record_type):
    storage = open_storage(STORAGE_DIRECTORY)
    for path in list_fixture_paths(pattern):
        key = path.relative_to(STORAGE_DIRECTORY).as_posix()
        expected = json.loads(path.read_bytes())
        del expected["format"]  # A re-encoded record has the current version.
        actual = json.loads(encode_record(asdict(read_record(storage, key, record_type))))
        assert_contains(actual, expected, key)


def test_model_manifest_is_reencoded_with_all_stored_keys_and_values():
    for path in list_fixture_paths(MANIFEST_PATTERN):
        expected = json.loads(path.read_bytes())
        actual = json.loads(json.dumps(to_dict(from_dict(Manifest, expected))))
        assert_contains(actual, expected, path.name)
