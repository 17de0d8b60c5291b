"""Pairs a g2t model with its reference implementation, and provides edge-case graphs."""

from dataclasses import dataclass

import torch

from benchmarks.reference.model import ReferenceModel
from benchmarks.setup import perturb_added_weights
from g2t_core.data.codec import Codec
from g2t_core.decoding.beam import search_hypotheses
from g2t_core.models import building
from g2t_core.models.backbone import BACKBONES
from g2t_core.models.pretrained import find_backbone
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.systems import SystemConfig
from g2t_core.serialization import from_dict
from g2t_core.testing.examples import EXAMPLES, collate_examples
from g2t_core.testing.examples import GRAPHS as GRAPHS

CPU = torch.device("cpu")
DEVICE = torch.device("cuda") if torch.cuda.is_available() else CPU


def build_batch(codec, examples, device=DEVICE):
    """Return the result of `collate_examples`, by default on the GPU if there is one."""
    return collate_examples(codec, examples, device)


def search_best_ids(model, graphs, codec, config):
    """Return the token ids of the best hypothesis for each graph of a batch."""
    return [ids for (ids,) in search_hypotheses(model, graphs, codec, config, 1)]


@dataclass
class ModelPair:
    """A g2t model and its reference implementation, which share their parameters."""

    model: Seq2Seq
    reference: ReferenceModel
    codec: Codec


def build_model_pair(backbone, system, perturb=True, max_tokens=384, **model_settings):
    """Build a seeded `ModelPair` in eval mode.

    `perturb` randomises the added weights, many of which are otherwise initialised to zero.
    """
    torch.manual_seed(0)
    settings = {"system": system, "backbone": backbone, "model": model_settings}
    config = from_dict(SystemConfig, settings | {"input": {"max_tokens": max_tokens}})
    files = find_backbone(backbone)
    pretrained = files.load_model()
    model = building.compose_seq2seq(config, BACKBONES[pretrained.config.model_type](pretrained))
    if perturb:
        perturb_added_weights(model)
    reference = ReferenceModel(pretrained.to(DEVICE), model.to(DEVICE))
    reference.train(False)
    return ModelPair(model, reference, building.build_subword_codec(files, config.resolved_input))


def compute_gradients(model, loss):
    """Return the dense gradient of `loss` for each trainable parameter, by name."""
    parameters = model.get_trainable_parameters()
    gradients = torch.autograd.grad(loss, list(parameters.values()), materialize_grads=True)
    return {name: gradient.to_dense() for name, gradient in zip(parameters, gradients, strict=True)}


def assert_models_agree(pair, examples=EXAMPLES):
    """Assert equal logits, loss with gate penalty, and gradients, and return the gradients."""
    sources, targets, (graphs, texts) = build_batch(pair.codec, examples)
    token_count = len(texts.labels)
    reference_loss, reference_logits = pair.reference.forward(sources, targets)
    logits, _ = pair.model.teacher_force(graphs, texts)
    torch.testing.assert_close(logits, texts.packing.pack(reference_logits), atol=2e-4, rtol=1e-4)
    loss = pair.model(graphs, texts).compute_total(0.1) / token_count
    reference_loss = reference_loss + 0.1 * pair.reference.penalty / token_count
    torch.testing.assert_close(loss, reference_loss, atol=1e-5, rtol=1e-5)
    gradients = compute_gradients(pair.model, loss)
    reference_gradients = compute_gradients(pair.model, reference_loss)
    torch.testing.assert_close(gradients, reference_gradients, atol=3e-5, rtol=2e-3)
    return gradients
