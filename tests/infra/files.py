"""Parses the files in infra/."""

import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"


def load_documents(name):
    return list(yaml.safe_load_all((INFRA / name).read_text()))


def load_document(name):
    (only,) = load_documents(name)
    return only


def get_pinned_version(package):
    lines = (INFRA / "constraints.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if "==" in line).get(package)


def find_values(tree, key):
    """Yield every value of `key`, at any depth."""
    if isinstance(tree, dict) and key in tree:
        yield tree[key]
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from find_values(branch, key)


def run_bash(script, ray, directory, **variables):
    """Run `script`, in which `ray` is a shell function with the given body."""
    return subprocess.run(
        ["bash", "-c", f"ray() {{\n{ray}\n}}\n{script}"],
        env={"PATH": "/usr/bin:/bin", "HOME": str(directory), **variables},
        cwd=directory,
        capture_output=True,
        text=True,
    )
