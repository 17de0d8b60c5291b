"""What training records about its data, and how trials and `generate` use it."""

import pytest

import g2t_core
from g2t_core.data.corpus import Corpus
from g2t_core.data.records import coerce_graph
from g2t_core.graph import Example, Graph
from g2t_core.models.loading import Manifest
from g2t_core.models.systems import SystemConfig
from g2t_core.serialization import from_dict
from g2t_core.training.task_profile import add_task_profile
from g2t_core.training.trial import run_trial
from g2t_core.training.trial_config import TrialConfig

PATH = Graph((("Ada", "mother", "Bo"), ("Bo", "home", "Oslo")))
PRODUCT = Graph(
    (
        ("Lumo Book", "price", "1599 EUR"),
        ("Lumo Book", "release date", "2021-08-07"),
        ("Lumo Book", "touchscreen", "true"),
    )
)
PRODUCT_TEXT = "The Lumo Book, released on 7 August 2021, has a touchscreen and costs €1,599."


def build_profile(examples):
    return add_task_profile(Manifest(SystemConfig(), {}), examples)


@pytest.mark.parametrize(
    ("graph", "text", "expected"),
    [
        (PATH, "Ada's mother Bo lives in Oslo.", True),
        (PRODUCT, PRODUCT_TEXT, True),
        (PATH, "Name the home of Ada's mother", False),
        (PRODUCT, "Which Lumo Book of 7 August 2021 costs €1,599 ?", False),
        (Graph(PATH.triples, ("travel",)), "We study travel with Ada and Bo of Oslo.", False),
        (coerce_graph("(g / go :ARG0 (b / boy))"), "Go, boy.", False),
    ],
)
def test_only_statements_of_most_values_count(graph, text, expected):
    assert build_profile([Example(graph, (text,))]).states_values is expected


def test_graph_sizes_ignore_outliers_and_graphs_without_texts():
    sizes = [1, *[4, 5, 6] * 13, 90]
    examples = [Example(Graph(PATH.triples[:1] * size), ("text",)) for size in sizes]
    profile = build_profile([*examples, *[Example(PATH)] * 20])
    assert (profile.min_graph_size, profile.median_graph_size, profile.max_graph_size) == (4, 5, 6)


@pytest.mark.parametrize(
    ("text", "is_faithful_trial", "states_values"),
    [
        ("Ada's mother Bo lives in Oslo.", False, True),
        ("Ada's mother Bo lives in Oslo.", True, True),
        ("Where does Ada's mother live?", False, False),
    ],
)
def test_trial_and_saved_model_choose_their_modes_independently(
    backbones, tmp_path, text, is_faithful_trial, states_values
):
    settings = {
        "system": "finetune",
        "backbone": backbones["t5"],
        "train": {"max_steps": 1},
        "select": {"limit": 0},
        "decode": {"max_tokens": 3, "faithful": is_faithful_trial},
        "metrics": {"names": ["bleu"]},
    }
    corpus = Corpus("one", dict.fromkeys(("train", "dev"), (Example(PATH, (text,)),)))
    config = from_dict(TrialConfig, settings)
    result = run_trial(config, corpus, tmp_path / "model", cache_directory=tmp_path)
    assert ("Oslo" in result.predictions["dev"][0]) == is_faithful_trial
    assert result.template_fractions == ({"dev": 1.0} if is_faithful_trial else {})
    assert ("Oslo" in g2t_core.load(tmp_path / "model").generate([PATH])[0]) == states_values
