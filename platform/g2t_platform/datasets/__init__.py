"""Loads the corpus that `data=` names, and downloads public datasets."""

from g2t_platform.datasets.evaluation_data import replace_test_split
from g2t_platform.datasets.loading import (
    check_licensed_data,
    fetch_dataset,
    is_named_dataset,
    list_available_splits,
    load_corpus,
    needs_download,
    resolve_data_path,
)

__all__ = [
    "check_licensed_data",
    "fetch_dataset",
    "is_named_dataset",
    "list_available_splits",
    "load_corpus",
    "needs_download",
    "replace_test_split",
    "resolve_data_path",
]
