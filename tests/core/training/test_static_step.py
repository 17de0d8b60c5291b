"""The conditions for replaying a step as a CUDA graph, checked on a CPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from g2t_core.data.codec import InputConfig
from g2t_core.data.group_batch import BlockShape, GroupBatch, copy_arrays
from g2t_core.errors import UserError
from g2t_core.models.building import build_subword_codec
from g2t_core.models.pretrained import find_backbone
from g2t_core.models.stacking import stack_models
from g2t_core.training import capture
from g2t_core.training.train_config import TrainConfig
from g2t_platform.datasets.loading import load_corpus
from tests.support.model_pairs import EXAMPLES, build_batch, build_model_pair
from tests.support.trial_groups import (
    assert_same_training,
    build_config,
    build_member_configs,
    train_together,
)


class OperatorTape(TorchDispatchMode):
    """Records operators with their tensors, and replays them on the same memory as a graph does.

    Values that the host computed during the recording are therefore constants of the replay.
    """

    def __init__(self):
        super().__init__()
        self.calls = []
        self.values_before_addition = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert torch.Tag.data_dependent_output not in operator.tags, operator
        assert torch.Tag.dynamic_output_shape not in operator.tags, operator
        # On a GPU this would be a copy from the host.
        assert operator is not torch.ops.aten.lift_fresh.default
        if operator is torch.ops.aten.add_.Tensor:  # Accumulates a gradient.
            self.values_before_addition.append((args[0], args[0].clone()))
        outputs = operator(*args, **(kwargs or {}))
        self.calls.append((operator, args, kwargs or {}, outputs))
        return outputs

    @torch.no_grad()
    def replay(self):
        for operator, args, kwargs, outputs in self.calls:
            if operator.is_view:
                continue
            new_outputs = operator(*args, **kwargs)
            for old, new in zip(tree_leaves(outputs), tree_leaves(new_outputs), strict=True):
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)


class TapeRecorder:
    """Replaces `CudaGraphRecorder`. Like a capture, its recording changes no gradient."""

    replay_count = 0

    def run_and_capture(self, function):
        result = function()
        with OperatorTape() as tape:
            output = function()
        for tensor, value in reversed(tape.values_before_addition):
            tensor.data.copy_(value)

        def replay():
            self.replay_count += 1
            tape.replay()
            return output.clone()

        return result, replay


@pytest.mark.parametrize(
    ("backbone", "system", "size"),
    [("t5", "saca_dgp", 3), ("bart", "saca_dgp_sparse", 2), ("t5", "adapt", 1)],
)
def test_replayed_steps_equal_eager_steps(backbones, tmp_path, monkeypatch, backbone, system, size):
    recorder = TapeRecorder()
    monkeypatch.setattr(capture, "create_recorder", lambda device: recorder)
    eager_configs, captured_configs = (
        build_member_configs(backbones[backbone], system, 0, accumulate=2, cuda_graphs=flag)[:size]
        for flag in (False, True)
    )
    captured = train_together(captured_configs, tmp_path)
    assert recorder.replay_count >= 2
    assert_same_training(captured, train_together(eager_configs, tmp_path))


def test_static_shapes_keep_the_dropout_masks_on_a_cpu(backbones, tmp_path):
    static, packed = (
        train_together([build_config(backbones["t5"], train={"cuda_graphs": flag})], tmp_path)
        for flag in (True, False)
    )
    assert_same_training(static, packed)


@pytest.mark.parametrize("system", ["saca_dgp", "saca_dgp_sparse"])
def test_group_step_with_dropout_reads_no_value_on_the_host(backbones, system):
    pair = build_model_pair(backbones["t5"], system)
    model = stack_models([pair.model] * 2).to("meta").train()
    pairs = list(zip(*build_batch(pair.codec, EXAMPLES)[:2], strict=True))
    batch = GroupBatch([pairs[:3], pairs[3:]], pair.codec.start, deduplicate=False)
    losses = model(*batch.build_inputs(copy_arrays(batch.collate_arrays(), torch.device("meta"))))
    losses.compute_total(1).sum().backward()
    assert losses.nll.shape == (2,)
    assert all(weight.grad.is_meta for weight in model.get_trainable_parameters().values())


def count_epoch_shapes(backbone, examples, member_count):
    """Return the number of shapes in an epoch of batch size 4, with lengths from 300 examples."""
    codec = build_subword_codec(find_backbone(backbone), InputConfig(markers=False))
    rng = np.random.default_rng(0)
    lengths = [
        (len(codec.encode(example.graph).ids), len(target.ids))
        for example in (examples[index] for index in rng.permutation(len(examples))[:300])
        for target in codec.encode_texts(example.graph, example.texts)
    ]
    step_count = sum(len(example.texts) for example in examples) // 4
    batches = rng.choice(lengths, (step_count, member_count, 4)).transpose(0, 3, 1, 2).tolist()
    return len(
        {tuple(BlockShape.from_lengths(side).round_up() for side in batch) for batch in batches}
    )


def test_epoch_of_the_sample_needs_few_shapes(backbones):
    examples = load_corpus("sample").get_split("train")
    assert count_epoch_shapes(backbones["bart"], examples, member_count=16) <= 16


@pytest.mark.parametrize(
    ("name", "split"), [("webnlg_v2", "train"), ("pathquestions", "train"), ("amr_bio", "dev")]
)
def test_epoch_of_a_public_dataset_needs_few_shapes(backbones, real_data, name, split):
    examples = load_corpus(name, [split], download=False).get_split(split)
    assert count_epoch_shapes(backbones["bart"], examples, member_count=16) <= 48


def test_cuda_graphs_rejects_settings_with_dynamic_steps():
    for settings in ({"recompute": True}, {"references": "together"}):
        with pytest.raises(UserError, match="cuda_graphs cannot be combined"):
            TrainConfig(cuda_graphs=True, **settings)


def test_cuda_graphs_is_ignored_with_a_warning_for_a_trained_backbone(backbones, tmp_path, caplog):
    requested, default = (
        train_together(
            [build_config(backbones["t5"], "lge", train={"cuda_graphs": flag})], tmp_path
        )
        for flag in (True, False)
    )
    assert "train.cuda_graphs is ignored: lge" in caplog.text
    assert_same_training(requested, default, tolerance=0)
