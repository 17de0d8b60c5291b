"""Planning, selection and repair, with scripted beams and with an untrained model."""

from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g2t_core.checking.rules import check_rules
from g2t_core.data.readers.config import ReadConfig
from g2t_core.decoding.batches import Prediction
from g2t_core.decoding.generator import Generator
from g2t_core.errors import UserError
from g2t_core.graph import Graph
from g2t_core.graph.templates import write_template_text
from g2t_core.models.loading import Manifest
from g2t_core.models.systems import SystemConfig
from tests.support.model_pairs import build_model_pair

TAILS = ["Bergen", "Malta", "timber", "crimson", "Gdansk", "Lisbon", "Biscuit", "diesel"]
FACTS = [("Heron", "feature", tail) for tail in TAILS]


@dataclass
class ScriptedGenerator(Generator):
    """A generator whose beams come from `write_beam`. A text that ends in `...` is truncated."""

    write_beam: object = None
    rounds: list = field(default_factory=list)

    def search_candidates(self, graphs, candidate_count, on_progress):
        self.rounds.append([len(graph.triples) for graph in graphs])
        beams = (self.write_beam(graph)[:candidate_count] for graph in graphs)
        return [[Prediction(text, text.endswith("...")) for text in beam] for beam in beams]

    def is_within_token_limit(self, graph):
        return sum(len(tail) for _, _, tail in graph.triples) < 100


def build_generator(write_beam, **manifest_fields):
    manifest = Manifest(SystemConfig(), {}, **{"states_values": True} | manifest_fields)
    return ScriptedGenerator(None, None, manifest, write_beam=write_beam)


def state_tails(graph, limit=None):
    """Return a sentence with the first `limit` tails of `graph`."""
    return f"Heron has {' and '.join(tail for _, _, tail in graph.triples[:limit])}."


@pytest.mark.parametrize(
    ("beam", "expected"),
    [
        (["Heron has Bergen.", "Bergen has Heron."], "Heron has Bergen."),
        (["Heron sails.", "Heron has 7 Bergen.", "", "Heron has Bergen."], "Heron has Bergen."),
        (["Heron has Bergen and ...", "Heron has Bergen."], "Heron has Bergen."),
        (["Heron sails.", "Heron has Bergen and ..."], "The feature of Heron is Bergen."),
    ],
)
def test_best_clean_and_complete_candidate_is_selected(beam, expected):
    (description,) = build_generator(lambda graph: beam).describe([FACTS[:1]])
    assert description.text == expected
    assert description.findings.is_clean
    assert description.template_facts == (() if expected in beam else (FACTS[0],))
    assert not description.is_truncated


def test_graph_is_planned_in_parts_of_the_trained_size():
    generator = build_generator(lambda graph: [state_tails(graph)], max_graph_size=3)
    assert generator.generate([FACTS[:4]]) == [
        "Heron has Bergen and Malta. Heron has timber and crimson."
    ]


def test_repairs_of_all_graphs_share_each_round():
    def write_beam(graph):
        return [state_tails(graph) + " It costs 99." * (len(graph.triples) > 2)]

    generator = build_generator(write_beam, max_graph_size=8)
    texts = generator.generate([FACTS, FACTS[:1], FACTS[:4]])
    assert generator.rounds == [[8, 1, 4], [4, 4, 2, 2], [2, 2, 2, 2]]
    assert texts[2] == "Heron has Bergen and Malta. Heron has timber and crimson."
    assert texts[0].startswith(texts[2])


def test_text_that_omits_few_facts_is_completed():
    generator = build_generator(lambda graph: [state_tails(graph, 4)])
    assert generator.generate([FACTS[:5]]) == [
        "Heron has Bergen and Malta and timber and crimson. Heron has Gdansk."
    ]


@pytest.mark.parametrize(
    ("clause", "is_kept"), [("", True), (", and is not insured", False)], ids=["silent", "opposite"]
)
def test_text_that_misstates_a_fact_is_not_completed(clause, is_kept):
    text = f"Heron has Bergen and Malta{clause}."
    generator = build_generator(lambda graph: [text] if len(graph.triples) == 3 else [])
    (description,) = generator.describe([[*FACTS[:2], ("Heron", "insured", "yes")]])
    assert (text in description.text) == is_kept
    assert description.findings.is_clean


def test_model_is_not_given_smaller_parts_than_it_was_trained_on():
    generator = build_generator(
        lambda graph: [state_tails(graph, 5)],
        min_graph_size=5,
        median_graph_size=5,
        max_graph_size=5,
    )
    (description,) = generator.describe([FACTS[:6]])
    assert generator.rounds == [[6]]
    assert description.template_facts == (FACTS[5],)


def test_value_that_exceeds_the_input_limit_is_stated_whole():
    value = "eel, barley, " * 20 + "and dill"
    generator = build_generator(lambda graph: [state_tails(graph)])
    assert generator.generate([[FACTS[0], ("Heron", "cargo", value)]]) == [
        f"Heron has Bergen. The cargo of Heron is {value}."
    ]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(FACTS), min_size=1, unique=True), st.randoms(use_true_random=False))
def test_every_value_is_stated_and_no_number_added_whatever_the_model_writes(facts, rng):
    def write_text(graph):
        words = [name for name in graph.names if rng.random() < 0.8]
        return " ".join(words) + rng.choice([".", ".", " 42.", " ..."])

    generator = build_generator(lambda graph: [write_text(graph), write_text(graph)])
    (text,) = generator.generate([facts])
    assert [text.count(tail) for _, _, tail in facts] == [1] * len(facts)
    assert "42" not in text
    assert "..." not in text


def test_checker_rejects_candidates_and_its_remaining_findings_are_reported():
    class NegationChecker:
        def check_texts(self, graphs, texts):
            return [
                replace(check_rules(graph, text), unsupported_sentences=(text,) * ("not" in text))
                for graph, text in zip(graphs, texts, strict=True)
            ]

    generator = build_generator(lambda graph: ["Heron has not Bergen.", "Heron has Bergen."])
    graphs = [Graph((FACTS[0],)), Graph((("Heron", "speed", "knots"),))]
    selected, flagged = generator.iter_descriptions(graphs, checker=NegationChecker())
    assert selected.text == "Heron has Bergen."
    assert flagged.findings.unsupported_sentences == ("The speed of Heron is knots.",)


def test_amr_keeps_the_best_text_with_a_warning(caplog):
    generator = build_generator(lambda graph: ["It rains 3 times.", "It rains 4 times."])
    assert generator.generate(["(r / rain-01)"]) == ["It rains 3 times."]
    assert "first of graph 1: 3" in caplog.text


@pytest.mark.parametrize("states_values", [None, False])
def test_other_tasks_get_plain_beam_search_unless_overridden(states_values, caplog):
    question = "What is the feature of Heron?"
    generator = build_generator(lambda graph: [question], states_values=states_values)
    assert generator.generate([FACTS[:1]], raw=True) == [question]
    assert not caplog.messages
    for _ in range(2):
        assert generator.generate([FACTS[:1]]) == [question]
    assert ["--faithful" in message for message in caplog.messages] == [True]
    assert "Bergen" in generator.generate([FACTS[:1]], faithful=True)[0]


def test_template_has_no_english_words_in_another_language():
    generator = build_generator(lambda graph: [""], read_config=ReadConfig(language="de"))
    assert generator.generate([[("Ada", "Beruf", "Pilotin")]]) == ["Ada, Beruf: Pilotin."]


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        (("Ada", "isPartOf", "Veltrix Ltd."), "Ada is part of Veltrix Ltd."),
        (("Ada", "belongs to", "Oslo"), "Ada belongs to Oslo."),
        (("Ada", "employed_by", "Bo"), "Ada is employed by Bo."),
        (("Ada", "SKU", "A\n1"), "The SKU of Ada is A 1."),
    ],
)
def test_template_suits_the_relation(triple, expected):
    assert write_template_text(Graph((triple,))) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"beam": 2}, "did you mean 'beams'"),
        ({"beams": "2"}, "decode.beams must be of type int"),
        ({"beams": 0}, "decode.beams must be from 1 to 64"),
        ({"raw": True, "faithful": True}, "exclude each other"),
    ],
)
def test_invalid_arguments_are_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        build_generator(None).generate([FACTS], **arguments)


def test_untrained_model_states_every_fact_and_takes_settings_for_one_call(backbones):
    pair = build_model_pair(backbones["t5"], "finetune")
    decode = {"max_tokens": 6, "min_tokens": 6, "no_repeat_ngram": 1}
    generator = Generator(pair.model, pair.codec, Manifest(SystemConfig(), decode))
    (description,) = generator.describe([FACTS], faithful=True)
    assert description.template_facts == tuple(FACTS)
    assert not description.is_truncated

    (short,) = generator.describe([FACTS], raw=True, max_tokens=2, min_tokens=2)
    (long,) = generator.describe([FACTS], raw=True)
    assert [long.text] == generator.predict_texts([Graph(tuple(FACTS))])
    assert len(short.text) < len(long.text)
    assert (long.is_truncated, long.findings) == (True, None)
