"""Combines a training corpus with the test set that `eval.data` names."""

from pathlib import Path

from g2t_core.data.corpus import Corpus
from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_platform.datasets.loading import load_corpus


def replace_test_split(corpus: Corpus, eval_data: str, read_config: ReadConfig) -> Corpus:
    """Return `corpus` with the test split and the protocol of `eval_data`.

    A local file is used whole, whereas `data=FILE` would divide it into splits.
    """
    path = Path(eval_data)
    if path.is_file():
        other = Corpus(path.name, {"test": tuple(read_examples(path, read_config))})
    else:
        other = load_corpus(eval_data, ["test"], read_config=read_config)
    splits = {**corpus.splits, "test": other.get_split("test")}
    return Corpus(f"{other.name} (train and dev: {corpus.name})", splits, other.protocol)
