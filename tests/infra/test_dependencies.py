"""Every imported third-party package is declared, pinned and stored with a registered model."""

import ast
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from g2t_platform.exporting.registry import SERVING_PACKAGES
from tests.infra.files import INFRA, ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
OWN_MODULES = {"benchmarks", "docs", "g2t_core", "g2t_platform", "infra", "jobs", "tests"}
DISTRIBUTION_NAMES = {"dateutil": "python-dateutil", "text_to_num": "text2num", "yaml": "pyyaml"}


def parse_requirements(lines):
    requirements = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(each.name): each.specifier for each in requirements}


def find_imported_packages(*patterns):
    """Return a file that imports each third-party package, of the files that match `patterns`."""
    modules = {}
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0]: path for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules[node.module.partition(".")[0]] = path
    return {
        canonicalize_name(DISTRIBUTION_NAMES.get(module, module)): path
        for module, path in modules.items()
        if module not in sys.stdlib_module_names and module not in OWN_MODULES
    }


@pytest.mark.parametrize(
    ("patterns", "requirements"),
    [
        (
            ["g2t_core/**/*.py", "platform/**/*.py", "jobs/*.py", "infra/*.py"],
            PROJECT["dependencies"],
        ),
        (["tests/**/*.py", "benchmarks/**/*.py"], PROJECT["dependencies"] + EXTRAS),
        (
            [
                "g2t_core/*.py",
                *(
                    f"g2t_core/{name}/*.py"
                    for name in ("checking", "data", "decoding", "graph", "models")
                ),
                "platform/g2t_platform/exporting/pyfunc.py",
            ],
            SERVING_PACKAGES,
        ),
    ],
    ids=["product", "development", "registered_model"],
)
def test_imported_packages_are_declared(patterns, requirements):
    imported, declared = find_imported_packages(*patterns), parse_requirements(requirements)
    assert "torch" in imported
    assert {name: path for name, path in imported.items() if name not in declared} == {}


def test_every_requirement_has_a_pin_that_satisfies_it():
    pins = parse_requirements((INFRA / "constraints.txt").read_text().splitlines())
    for name, specifier in parse_requirements(PROJECT["dependencies"] + EXTRAS).items():
        if name != PROJECT["name"]:
            (pin,) = pins[name]
            assert pin.version in specifier, name


@pytest.mark.parametrize("name", ["mlflow", "ray", "rdflib", "sacrebleu", "torch", "transformers"])
def test_library_with_used_internals_has_an_upper_bound(name):
    (specifier,) = parse_requirements(PROJECT["dependencies"])[name]
    assert (specifier.operator, specifier.version.count(".")) == ("~=", 2)
