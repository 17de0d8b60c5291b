"""Device placement, tested on the meta device in place of a GPU.

Meta tensors hold no values, so reading one on the host or mixing it with a CPU tensor is an error.
"""

import pytest
import torch

from tests.support.model_pairs import EXAMPLES, build_batch, build_model_pair


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", ["finetune", "saca_dgp", "saca_dgp_sparse", "bdcc"])
def test_training_step_stays_on_device_without_host_synchronization(backbones, backbone, system):
    pair = build_model_pair(backbones[backbone], system)
    model = pair.model.to("meta").train()
    model(*build_batch(pair.codec, EXAMPLES, torch.device("meta"))[2]).compute_total(1).backward()
    assert all(weight.grad.is_meta for weight in model.get_trainable_parameters().values())
