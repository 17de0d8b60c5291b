"""The parameter counts of Table 4 of the SACA paper."""

import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

from g2t_core.models.backbone import T5
from g2t_core.models.building import compose_seq2seq
from g2t_core.models.systems import SystemConfig
from g2t_core.results import ParameterCounts
from g2t_core.training.train_stage import count_parameters

SACA_PARAMETER_COUNT = 1_180_160
DGP_PARAMETER_COUNT = 2_098_176


@pytest.mark.parametrize(
    ("system", "added_count"),
    [
        ("adapt", 25_214_976),
        ("sa_rgcn", 37_804_032),
        ("saca", 37_804_032 + SACA_PARAMETER_COUNT),
        ("saca_dgp", 37_804_032 + SACA_PARAMETER_COUNT + DGP_PARAMETER_COUNT),
        ("saca_dgp_ffn", 25_214_976 + SACA_PARAMETER_COUNT + DGP_PARAMETER_COUNT),
    ],
)
def test_parameter_counts_on_t5_large_match_paper(system, added_count):
    with torch.device("meta"):
        large = T5ForConditionalGeneration(
            T5Config(d_model=1024, d_ff=4096, num_layers=24, num_heads=16)
        )
        counts = count_parameters(compose_seq2seq(SystemConfig(system), T5(large)))
    assert counts == ParameterCounts(
        total=737_668_096 + added_count, trainable=added_count, added=added_count
    )
