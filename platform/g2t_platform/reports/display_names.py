"""Replaces g2t's identifiers and local paths with the names that a paper would print."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.trial_record import TrialRecord

SYSTEM_NAMES = {
    "finetune": "FINETUNE",
    "adapt": "ADAPT",
    "sa_rgcn": "SA-RGCN",
    "saca": "SACA",
    "saca_dgp": "SACA + DGP",
    "saca_dgp_ffn": "SACA + DGP (FFN adapters)",
    "saca_dgp_sparse": "SACA + DGP (sparse)",
    "lge": "LGE",
    "ge": "GE",
    "concat": "Concatenation",
    "uga": "UGA",
    "uta": "UTA",
    "bdcc": "BDCC",
    "graphwriter": "GraphWriter",
    "graphwriter_saca_dgp": "GraphWriter + SACA + DGP",
}
LAMBDA_KEY = "dgp.lambda"
_DISPLAY_NAMES = {
    **SYSTEM_NAMES,
    LAMBDA_KEY: "λ",
    **{f"google-t5/t5-{size}": f"T5-{size}" for size in ("small", "base", "large", "3b", "11b")},
    **{f"facebook/bart-{size}": f"BART-{size}" for size in ("base", "large")},
}
# A whole identifier, so that no part of `my_saca` or `saca-s1-0a1b` is replaced.
_IDENTIFIER_PATTERN = r"[\w-]+(?:[./][\w-]+)*"
_DIRECTORY_PATTERN = re.compile(r"(?<![\w:/.-])(?:~|\.\.?)?/(?:[^\s/,=|]+/)+(?=[^\s/])")
"""The directories of a path that is no setting's value, such as one in an error message."""


def apply_display_names(text: str, path_names: Mapping[str, str]) -> str:
    """Return `text` with known identifiers and the paths in `path_names` replaced.

    Any other local path is shortened to its last component.

    >>> apply_display_names("saca_dgp dgp.lambda=0.01 on /my data/x.", {"/my data/x": "x"})
    'SACA + DGP λ=0.01 on x.'
    >>> apply_display_names("my_saca, google-t5/t5-small.", {})
    'my_saca, T5-small.'
    >>> apply_display_names("see /home/a/log.txt, ~/b/c.py and s3://bucket/d/e", {})
    'see log.txt, c.py and s3://bucket/d/e'
    """
    names = {**_DISPLAY_NAMES, **path_names}
    paths = sorted(path_names, key=len, reverse=True)
    pattern = "|".join([*map(re.escape, paths), _IDENTIFIER_PATTERN])
    text = re.sub(pattern, lambda match: names.get(match[0], match[0]), text)
    return _DIRECTORY_PATTERN.sub("", text)


def build_path_names(sweeps: Iterable[Sweep]) -> dict[str, str]:
    """Return a short name for each absolute path among the settings of `sweeps`."""
    values = [value for sweep in sweeps for value in _list_setting_values(sweep)]
    paths = {value for value in values if isinstance(value, str) and PurePath(value).is_absolute()}
    return {path: _find_unique_suffix(path, paths) for path in paths}


def _list_setting_values(sweep: Sweep) -> Iterator[object]:
    """Yield the dataset names and setting values of `sweep`, with lists as their elements."""
    records: list[TrialRecord | ModelRecord] = [*sweep.results.values(), *sweep.models.values()]
    for record in records:
        yield from _split_data_name(record.provenance.data.name)
    for row in sweep.record.rows:
        for settings in (row.settings, *(candidate.config for candidate in row.candidates)):
            for value in settings.values():
                yield from value if isinstance(value, list) else [value]


def _split_data_name(name: str) -> list[str]:
    """Return the names of the datasets in the name of a corpus, which has two with `eval.data`.

    >>> _split_data_name("/a/new (train and dev: /a/old)"), _split_data_name("x (y)")
    (['/a/new', '/a/old'], ['x (y)'])
    """
    match = re.fullmatch(r"(.*) \(train and dev: (.*)\)", name)
    return list(match.groups()) if match else [name]


def _find_unique_suffix(path: str, paths: set[str]) -> str:
    """Return the fewest last components of `path` that distinguish it among `paths`.

    >>> _find_unique_suffix("/home/a/model", {"/home/a/model", "/home/b/model"})
    'a/model'
    """
    parts = PurePath(path).parts
    other_parts = {PurePath(other).parts for other in paths} - {parts}
    length = 1
    while any(other[-length:] == parts[-length:] for other in other_parts):
        length += 1
    return str(PurePath(*parts[-length:]))
