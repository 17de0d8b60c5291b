"""Trial groups: a member's result is the one that it has alone."""

import shutil
import sys
from dataclasses import replace
from functools import partial

import pytest
import torch

import g2t_core
from g2t_core.data.corpus import Corpus
from g2t_core.decoding import batches
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.models import saca, transformer
from g2t_core.models.adapters import Adapters, FfnAdapter
from g2t_core.models.building import build_model
from g2t_core.models.linear import Linear
from g2t_core.models.part import EncoderPart
from g2t_core.models.shared_backbone import build_model_on_shared_backbone, clear_shared_backbone
from g2t_core.models.systems import ENCODERS, SYSTEMS
from g2t_core.training import gradient_exchange
from g2t_core.training.decode_stage import decode_split, decode_split_group
from g2t_core.training.divergence import DivergenceError
from g2t_core.training.grouping import estimate_group_bytes, get_group_key
from g2t_core.training.stage_inputs import UNHASHED_MODULES, hash_training_code
from g2t_core.training.train_stage import TrainingJob, TrainingStopped, run_training_group
from tests.support.model_pairs import CPU, EXAMPLES, GRAPHS, build_batch
from tests.support.operator_count import OperatorRecorder
from tests.support.trial_groups import (
    CORPUS,
    assert_same_training,
    build_config,
    build_group_step,
    build_member_configs,
    list_curves,
    run_on_two_ranks,
    train_jobs,
    train_separately,
    train_together,
)

GROUPED_SYSTEMS = ["adapt", "sa_rgcn", "saca", "saca_dgp", "saca_dgp_ffn", "saca_dgp_sparse"]


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize(
    ("system", "dropout", "train"),
    [
        ("adapt", 0, {}),
        ("sa_rgcn", 0, {"accumulate": 2}),
        ("saca", 0, {}),
        ("saca_dgp", 0, {"accumulate": 3}),
        ("saca_dgp", 0.1, {"recompute": True}),
        ("saca_dgp_sparse", 0.1, {"accumulate": 3}),
    ],
)
def test_members_train_as_they_do_alone(backbones, tmp_path, backbone, system, dropout, train):
    configs = build_member_configs(backbones[backbone], system, dropout, **train)
    assert_same_training(train_together(configs, tmp_path), train_separately(configs, tmp_path))


def test_members_train_as_alone_with_long_and_repeated_graphs(backbones, tmp_path, monkeypatch):
    monkeypatch.setattr(transformer, "PER_GRAPH_ATTENTION_THRESHOLD", 2000)
    monkeypatch.setitem(saca.TILE_ELEMENTS, "cpu", 1 << 14)
    monkeypatch.setattr(saca, "RECOMPUTE_THRESHOLD", 1 << 14)
    examples = [Example(example.graph, (*example.texts, "Ada goes")) for example in EXAMPLES]
    corpus = Corpus("two texts each", {"train": examples})
    configs = build_member_configs(backbones["t5"], dropout=0.1, references="together")
    assert_same_training(
        train_together(configs, tmp_path, corpus=corpus),
        train_separately(configs, tmp_path, corpus=corpus),
    )


def test_members_resume_from_different_steps_in_another_grouping(backbones, tmp_path):
    configs = build_member_configs(backbones["t5"], checkpoint_every=1)
    checkpoints = [[] for _ in configs]

    def copy_checkpoint(index, path):
        checkpoints[index].append(
            shutil.copy(path, tmp_path / f"{index}-{len(checkpoints[index])}")
        )

    jobs = [
        TrainingJob(config, tmp_path / f"model{i}", on_checkpoint=partial(copy_checkpoint, i))
        for i, config in enumerate(configs)
    ]
    expected = train_jobs(jobs, tmp_path)
    jobs = [
        replace(job, checkpoint_path=paths[position], on_checkpoint=None)
        for job, paths, position in zip(jobs, checkpoints, (0, 1, 1), strict=True)
    ]
    resumed = [*train_jobs(jobs[:2], tmp_path), *train_jobs(jobs[2:], tmp_path)]
    assert_same_training(resumed, expected)
    saved_model = g2t_core.load(tmp_path / "model1", "cpu").model
    assert torch.equal(
        saved_model.head.output.weight, resumed[1].generator.model.head.output.weight
    )


@pytest.mark.parametrize("stage", ["train", "dev"])
def test_diverged_and_stopped_members_leave_the_others_unchanged(backbones, tmp_path, stage):
    def stop_at_step_two(progress):
        if (progress.step, progress.stage) == (2, stage):
            raise TrainingStopped

    healthy, _, stopping = build_member_configs(backbones["t5"])
    # Its NaN values stay in the batch until the next log point.
    diverging = build_config(backbones["t5"], train={"lr": 1e30, "log_every": 3})
    jobs = [
        TrainingJob(diverging, tmp_path / "diverged"),
        TrainingJob(healthy, tmp_path / "healthy"),
        TrainingJob(stopping, tmp_path / "stopped", stop_at_step_two),
    ]
    indices, outcomes = zip(
        *run_training_group(jobs, CORPUS, cache_directory=tmp_path, device=CPU), strict=True
    )
    assert indices == (2, 0, 1)
    assert isinstance(outcomes[0], TrainingStopped)
    assert isinstance(outcomes[1], DivergenceError)
    assert "finite by step 3" in str(outcomes[1])
    assert [job.model_directory.exists() for job in jobs] == [False, True, False]
    assert_same_training(outcomes[2:], train_separately([healthy], tmp_path))


def train_on_rank(rank, configs, directory):
    """Train `configs` as one group, and save this rank's curves."""
    gradient_exchange.BUCKET_BYTES = 4000
    curves = list(map(list_curves, train_together(configs, directory)))
    torch.save(curves, directory / f"curves{rank}")


def test_group_on_two_ranks_equals_single_trials_with_accumulation(backbones, tmp_path):
    # Every third batch has one example, so that rank 1 has no micro-batch.
    configs = build_member_configs(backbones["t5"], batch_size=2, accumulate=2)
    run_on_two_ranks(train_on_rank, tmp_path, configs, tmp_path)
    for member, expected in enumerate(train_separately(configs, tmp_path)):
        for rank in range(2):
            curves = torch.load(tmp_path / f"curves{rank}")[member]
            assert curves == [pytest.approx(point, rel=1e-5) for point in list_curves(expected)]


def test_group_of_16_needs_a_tenth_of_the_operators_per_trial(backbones):
    config = build_config(backbones["t5"])
    operator_counts = {}
    for size in (1, 16):
        update = build_group_step(config, size, CPU)
        with OperatorRecorder() as recorder:
            update()
        operator_counts[size] = len(recorder.operators) / size
    assert operator_counts[1] > 10 * operator_counts[16]


def test_group_decoding_equals_separate_decoding(backbones, tmp_path, monkeypatch):
    # After different numbers of steps, the members' searches end at different lengths.
    settings = {"decode": {"max_tokens": 20, "beams": 3}, "select": {"limit": 0}}
    configs = [
        build_config(backbones["t5"], dropout=0, train={"max_steps": steps, "lr": 5e-2}, **settings)
        for steps in (1, 10, 20, 2)
    ]
    generators = [trained.generator for trained in train_together(configs, tmp_path)]
    generators[3].config = DecodeConfig(max_tokens=3)
    expected = [decode_split(generator, "test", EXAMPLES) for generator in generators]
    assert len({len(text) for result in expected for text in result.texts}) > 3
    batch_sizes = []
    search_hypotheses = batches.search_hypotheses

    def record_batch(model, graphs, *arguments):
        batch_sizes.append(len(graphs.sources))
        return search_hypotheses(model, graphs, *arguments)

    monkeypatch.setattr(batches, "search_hypotheses", record_batch)
    actual = decode_split_group(generators, "test", EXAMPLES)
    assert batch_sizes == [3 * len(GRAPHS), len(GRAPHS)]
    assert [replace(result, seconds=0) for result in actual] == [
        replace(result, seconds=0) for result in expected
    ]


def test_shared_backbone_gives_the_model_of_a_cold_process(backbones):
    other_corpus = Corpus("other", {"train": [Example(GRAPHS[0], ("Ada is a pilot ©®",))]})
    clear_shared_backbone()
    models = []
    for corpus, dropout in ((CORPUS, 0.3), (CORPUS, None), (other_corpus, None)):
        config = build_config(backbones["t5"], dropout=dropout)
        torch.manual_seed(3)
        expected, expected_codec = build_model(config, corpus.get_split("train"))
        torch.manual_seed(3)
        model, codec = build_model_on_shared_backbone(config, corpus, None, CPU)
        torch.testing.assert_close(model.state_dict(), expected.state_dict(), atol=0, rtol=0)
        assert (repr(model), codec.describe()) == (repr(expected), expected_codec.describe())
        models.append(model)
    first, second, third = (model.backbone for model in models)
    assert first.vocabulary.weight is second.vocabulary.weight is not third.vocabulary.weight
    first.train()
    assert not second.encoder.blocks[0].dropout.is_active


def test_group_key_is_equal_only_for_trials_that_can_share_a_batch(backbones):
    def get_key(backbone="t5", corpus=CORPUS, **settings):
        return get_group_key(build_config(backbones[backbone], **settings), corpus)

    assert [system for system in SYSTEMS if get_key(system=system)] == GROUPED_SYSTEMS
    configs = build_member_configs(backbones["t5"])
    assert {get_group_key(config, CORPUS) for config in configs} == {get_key()}
    keys = [
        get_key(),
        get_key("bart"),
        get_key(corpus=Corpus("four", {"train": EXAMPLES[:4]})),
        get_key(system="saca"),
        get_key(dropout=0.2),
        get_key(input={"max_tokens": 20}),
        get_key(train={"precision": "bf16"}),
        get_key(train={"references": "together"}),
    ]
    assert len(set(keys)) == len(keys)


def test_subclasses_do_not_inherit_group_support(backbones, tmp_path, monkeypatch):
    class CustomAdapters(Adapters):
        pass

    class CustomAdapter(FfnAdapter):
        pass

    for factory in (
        partial(CustomAdapters, encoder_adapter=FfnAdapter),
        partial(Adapters, encoder_adapter=CustomAdapter),
    ):
        monkeypatch.setitem(ENCODERS, "ffn", factory)
        config = build_config(backbones["t5"], "adapt")
        assert get_group_key(config, CORPUS) is None
        with pytest.raises(ValueError, match="get_group_key"):
            train_together([config, config], tmp_path)


def test_part_that_trains_the_backbone_cannot_opt_in(backbones, tmp_path, monkeypatch):
    class UnfrozenPart(EncoderPart):
        supports_groups = True

    monkeypatch.setitem(ENCODERS, "ffn", UnfrozenPart)
    with pytest.raises(UserError, match="does not freeze"):
        train_together([build_config(backbones["t5"], "adapt")], tmp_path)


@pytest.mark.parametrize("backbone", ["t5", "bart"])
def test_memory_estimate_is_near_the_measured_size(backbones, backbone):
    config = build_config(backbones[backbone], input={"max_tokens": 10, "max_target_tokens": 10})
    shared_bytes, member_bytes = estimate_group_bytes(config, CORPUS, "cpu")
    model, codec = build_model(config, EXAMPLES)
    saved_bytes = {}

    def record_size(tensor):
        saved_bytes[tensor.data_ptr()] = tensor.nbytes
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(record_size, lambda tensor: tensor):
        model.train()(*build_batch(codec, [EXAMPLES[1]] * 3, CPU)[2])
    for weight in model.parameters():
        saved_bytes.pop(weight.data_ptr(), None)
    trainable_bytes = sum(weight.nbytes for weight in model.get_trainable_parameters().values())
    logit_bytes = 4 * 3 * 10 * model.backbone.vocabulary.out_features
    measured_bytes = sum(saved_bytes.values()) + logit_bytes + 4 * trainable_bytes
    assert measured_bytes <= member_bytes < 2 * measured_bytes
    matrices = [layer.weight for layer in model.backbone.modules() if isinstance(layer, Linear)]
    assert shared_bytes == pytest.approx(2 * sum(matrix.nbytes for matrix in matrices), rel=0.05)


def test_training_hash_covers_every_module_that_a_group_runs(backbones, tmp_path):
    configs = build_member_configs(backbones["t5"])
    modules = set()
    sys.setprofile(lambda frame, *_: modules.add(frame.f_globals.get("__name__") or ""))
    try:
        train_together(configs, tmp_path)
    finally:
        sys.setprofile(None)
    packages = tuple(f"g2t_core.{name}." for name in ("data", "models", "decoding", "training"))
    executed = {module for module in modules if module.startswith(packages)}
    assert "g2t_core.training.group_update" in executed
    assert executed - hash_training_code(configs[0]).keys() <= UNHASHED_MODULES
