"""The training loop, the optimiser step, the batch sampler and complete trials."""

import shutil
from functools import partial
from itertools import groupby
from typing import NamedTuple

import pytest
import torch
from safetensors.torch import load_file

import g2t_core
from g2t_core.data.corpus import Corpus
from g2t_core.data.tokenized import TokenizedDataset
from g2t_core.decoding.batches import Prediction
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.models.building import build_model
from g2t_core.results import SelectionScore, TrialResult
from g2t_core.serialization import from_dict, to_dict
from g2t_core.training import loop
from g2t_core.training.member import Member
from g2t_core.training.sampler import BatchSampler
from g2t_core.training.stage_inputs import describe_training
from g2t_core.training.train_config import TrainConfig
from g2t_core.training.trial import DivergenceError, check_trial, run_trial
from g2t_core.training.trial_config import TrialConfig
from g2t_core.training.update import Updater
from tests.support.model_pairs import (
    CPU,
    EXAMPLES,
    GRAPHS,
    build_batch,
    build_model_pair,
    compute_gradients,
)

CORPUS = Corpus("five", {"train": EXAMPLES, "dev": EXAMPLES[:3], "test": EXAMPLES[3:]})


@pytest.fixture
def make_config(backbones):
    def build_config(train=(), **settings):
        widths = {"adapter_width": 8, "saca_width": 8, "graphwriter_width": 16}
        defaults = {
            "backbone": backbones["t5"],
            "model": widths | {"graphwriter_layers": 1, "graphwriter_min_count": 1},
            "train": {"max_steps": 9, "batch_size": 2, "lr": 1e-2, "log_every": 4} | dict(train),
            "decode": {"max_tokens": 6},
            "select": {"max_tokens": 6},
        }
        return from_dict(TrialConfig, defaults | settings)

    return build_config


class TrialOutput(NamedTuple):
    weights: dict
    curves: list
    result: TrialResult


def run_and_load(config, directory, **options):
    """Run a trial, and return its saved weights, its curves without times, and its result."""
    result = run_trial(
        config, CORPUS, directory, cache_directory=directory.parent, device=CPU, **options
    )
    weights = {}
    for path in directory.glob("*.safetensors"):
        weights |= load_file(path)
    curves = [{key: point[key] for key in point if key != "seconds"} for point in result.curves]
    return TrialOutput(weights, curves, result)


def has_equal_weights(first, second):
    return first.keys() == second.keys() and all(
        torch.equal(first[name], second[name]) for name in first
    )


def test_seed_determines_weights_and_curves(make_config, tmp_path):
    first = run_and_load(make_config(seed=1), tmp_path / "first")
    same_seed = run_and_load(make_config(seed=1), tmp_path / "same_seed")
    other_seed = run_and_load(make_config(seed=2), tmp_path / "other_seed")
    assert has_equal_weights(first.weights, same_seed.weights)
    assert first.curves == same_seed.curves
    assert not has_equal_weights(first.weights, other_seed.weights)
    assert {"loss", "lr", "gate_mean", "pruned_share", "dev_bleu"} <= first.curves[-1].keys()


@pytest.mark.parametrize(
    ("system", "optimizer"), [("saca_dgp", "adamw"), ("ge", "adamw"), ("graphwriter", "sgd")]
)
def test_resuming_from_any_checkpoint_gives_identical_weights(
    make_config, tmp_path, system, optimizer
):
    config = make_config({"checkpoint_every": 2, "optimizer": optimizer}, system=system)
    paths = []

    def copy_checkpoint(path):
        paths.append(shutil.copy(path, tmp_path / f"checkpoint{len(paths)}"))

    expected = run_and_load(config, tmp_path / "uninterrupted", on_checkpoint=copy_checkpoint)
    assert len(paths) == 5  # After steps 2, 3, 4, 6 and 8: an epoch has three steps.
    for path in paths:
        resumed = run_and_load(config, tmp_path / f"from-{path.name}", checkpoint_path=path)
        assert has_equal_weights(resumed.weights, expected.weights)
        assert resumed.curves == expected.curves
        assert resumed.result.predictions == expected.result.predictions


def test_early_stopping_restores_best_weights(make_config, tmp_path):
    config = make_config({"max_steps": 100, "eval_every": 1, "patience": 2})
    model, codec = build_model(config, EXAMPLES)
    scores = iter([1, 5, 4, 6, 2, 3, 99])
    validated_weights = []

    def validate(members, on_progress):
        validated_weights.append(model.head.output.weight.clone())
        score = SelectionScore("bleu", next(scores), "sacrebleu", graphs=1)
        return [(score, [Prediction(f"text {len(validated_weights)}", False)])]

    updater = Updater(model, codec.start, config.train, 0, seed=0)
    sampler = BatchSampler(TokenizedDataset.from_examples(EXAMPLES, codec), config.train, seed=0)
    [member] = loop.train_members([Member(updater, sampler, True, lambda progress: None)], validate)
    history = member.history
    assert (history.step, history.best_step) == (6, 4)
    assert history.best_predictions == [("text 4", False)]
    assert torch.equal(model.head.output.weight, validated_weights[3])
    assert not torch.equal(validated_weights[3], validated_weights[5])


@pytest.mark.parametrize("accumulate", [1, 2, 7])
def test_update_equals_adamw_on_clipped_gradient_of_eq_11(backbones, accumulate):
    actual, expected = (build_model_pair(backbones["t5"], "saca_dgp", dropout=0) for _ in range(2))
    sources, targets, (_, texts) = build_batch(actual.codec, EXAMPLES)
    config = TrainConfig(accumulate=accumulate, clip=0.3, precision="fp32", weight_decay=0.1)
    updater = Updater(actual.model, actual.codec.start, config, lambda_=0.05, seed=0)
    weights = expected.model.get_trainable_parameters()
    optimizer = torch.optim.AdamW(weights.values(), lr=1e-3, weight_decay=0.1, eps=1e-4)
    updater.optimizer.param_groups[0]["eps"] = 1e-4  # Or rounding errors dominate small steps.
    for step in range(3):
        updater(list(zip(sources, targets, strict=True)), step, lr=1e-3)
        loss = expected.reference.forward(sources, targets)[0]
        loss = loss + 0.05 * expected.reference.penalty / len(texts.labels)
        for name, gradient in compute_gradients(expected.model, loss).items():
            weights[name].grad = gradient
        assert torch.nn.utils.clip_grad_norm_(weights.values(), 0.3) > 0.3
        optimizer.step()
    torch.testing.assert_close(actual.model.get_trainable_parameters(), weights, atol=2e-6, rtol=0)


@pytest.mark.parametrize("references", ["all", "one", "together"])
def test_epoch_samples_each_pair_once(make_config, references):
    examples = [Example(Graph((("a", "b", str(n)),)), tuple("xyz"[:n])) for n in range(4)]
    codec = build_model(make_config(), EXAMPLES)[1]
    config = TrainConfig(batch_size=4, references=references, epochs=3)
    sampler = BatchSampler(TokenizedDataset.from_examples(examples, codec), config, seed=0)
    pairs = [pair for step in range(sampler.steps_per_epoch) for pair in sampler.get_batch(step)]
    graphs = sorted(codec.decode(GRAPHS[0], source.ids)[-1] for source, _ in pairs)
    assert "".join(graphs) == ("123" if references == "one" else "122333")
    assert len({(*source.ids, *target.ids) for source, target in pairs}) == len(pairs)
    assert sampler.total_steps == 3 * sampler.steps_per_epoch


def test_references_together_groups_texts_and_shuffles_graphs(make_config):
    examples = [Example(Graph((("a", "b", str(n)),)), tuple("xyz")) for n in range(8)]
    codec = build_model(make_config(), EXAMPLES)[1]
    config = TrainConfig(batch_size=24, references="together")
    sampler = BatchSampler(TokenizedDataset.from_examples(examples, codec), config, seed=0)
    first, second = (
        [source for source, _ in groupby(source for source, _ in sampler.get_batch(step))]
        for step in (0, 1)
    )
    assert len(first) == len(second) == 8
    assert first != second


@pytest.mark.parametrize("system", ["finetune", "saca_dgp", "saca_dgp_sparse", "bdcc"])
def test_references_together_encodes_each_graph_once_with_equal_gradients(backbones, system):
    gradients_by_graph_count = {}
    for references in ("all", "together"):
        pair = build_model_pair(backbones["t5"], system, dropout=0)
        encoded_graphs = []
        sources, targets, _ = build_batch(pair.codec, EXAMPLES)
        pair.model.part.register_forward_pre_hook(
            lambda _, inputs, graphs=encoded_graphs: graphs.extend(inputs[1].sources)
        )
        config = TrainConfig(references=references, precision="fp32")
        pairs = list(zip([sources[i] for i in (0, 0, 1, 2, 2)], targets, strict=True))
        Updater(pair.model, pair.codec.start, config, 0.05, seed=0).compute_gradients(pairs, step=0)
        gradients_by_graph_count[len(encoded_graphs)] = {
            name: weight.grad for name, weight in pair.model.get_trainable_parameters().items()
        }
    torch.testing.assert_close(
        gradients_by_graph_count[3], gradients_by_graph_count[5], atol=3e-5, rtol=2e-3
    )


def test_non_finite_loss_raises_divergence_error(make_config, tmp_path):
    with pytest.raises(DivergenceError, match=r"finite by step \d"):
        run_and_load(make_config({"lr": 1e30}, system="finetune"), tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("system", ["saca_dgp", "bdcc", "graphwriter_saca_dgp"])
def test_bf16_loss_is_close_to_fp32_loss(make_config, tmp_path, system):
    losses = {}
    for precision in ("fp32", "bf16"):
        config = make_config({"precision": precision, "lr": 1e-3}, system=system)
        losses[precision] = run_and_load(config, tmp_path / precision).curves[-1]["loss"]
    assert losses["fp32"] != losses["bf16"]
    assert losses["fp32"] == pytest.approx(losses["bf16"], rel=0.02)


def test_trial_counts_truncated_graphs_per_split(make_config, tmp_path):
    result = run_and_load(make_config(input={"max_tokens": 20}), tmp_path / "model").result
    codec = build_model(make_config(), EXAMPLES)[1]
    is_too_long = [len(codec.encode(graph).ids) > 20 for graph in GRAPHS]
    assert 0 < sum(is_too_long) < 5
    assert result.truncated == {
        "train": sum(is_too_long),
        "dev": sum(is_too_long[:3]),
        "test": sum(is_too_long[3:]),
    }


def test_saved_model_reproduces_trial_predictions(make_config, tmp_path):
    config = make_config({"max_steps": 30}, system="finetune")
    result = run_and_load(config, tmp_path / "model").result
    expected = result.predictions["dev"] + result.predictions["test"]
    assert g2t_core.load(tmp_path / "model").generate(GRAPHS, raw=True) == expected


def test_check_trial_rejects_unusable_corpus_or_token_limit(make_config, backbones):
    without_texts = [Example(graph) for graph in GRAPHS]
    for config, splits, message in [
        (make_config(), {"train": without_texts, "dev": EXAMPLES}, "no texts to train on"),
        (make_config(), {"train": EXAMPLES}, "no dev split"),
        (
            make_config(),
            {**CORPUS.splits, "test": without_texts},
            "graph 1 of five's test split has no text",
        ),
        (make_config(backbone=backbones["bart"], input={"max_tokens": 999}), CORPUS.splits, "512"),
    ]:
        with pytest.raises(UserError, match=message):
            check_trial(config, Corpus("five", splits))


def test_identity_depends_only_on_settings_that_affect_the_result(make_config, backbones, tmp_path):
    moved = shutil.copytree(backbones["t5"], tmp_path / "moved")
    describe = partial(describe_training, corpus=CORPUS)
    identity = describe(make_config())
    assert identity == describe(make_config(backbone=str(moved)))
    assert identity != describe(make_config(backbone=backbones["t5_gated"]))
    for system, uses_lambda in (("saca_dgp", True), ("sa_rgcn", False)):
        changed = make_config(system=system, dgp={"lambda": 0.5})
        assert (describe(changed) != describe(make_config(system=system))) == uses_lambda
    assert from_dict(TrialConfig, to_dict(changed)) == changed
