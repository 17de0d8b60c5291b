"""The bucketed all-reduce of gradients."""

import torch
import torch.distributed as dist

from g2t_core.training import gradient_exchange
from g2t_core.training.gradient_exchange import GradientExchange
from tests.support.trial_groups import run_on_two_ranks


def exchange_on_rank(rank):
    """Check one exchange in which rank 1 computes no gradient for the third weight."""
    gradient_exchange.BUCKET_BYTES = 1
    events = []
    all_reduce = dist.all_reduce

    def record_all_reduce(tensor, **options):
        events.append("all_reduce")
        return all_reduce(tensor, **options)

    dist.all_reduce = record_all_reduce
    weights = [torch.nn.Parameter(torch.tensor([value])) for value in (2.0, 3.0, 5.0, 7.0)]
    first_product = (rank + 1) * weights[0]
    first_product.register_hook(lambda gradient: events.append("first layer"))
    loss = first_product * weights[1] * (1 if rank else weights[2]) * weights[3]
    exchange = GradientExchange(weights)
    with exchange.overlap_backward():
        loss.backward()
    statistics = torch.tensor([rank + 1.0])
    exchange.finish_exchange(statistics)
    assert events.index("first layer") == (1 if rank else 3)
    assert [weight.grad.item() for weight in weights] == [105 + 42, 70 + 28, 42, 30 + 12]
    assert statistics.item() == 3


def test_buckets_start_during_the_backward_pass_and_sum_all_ranks(tmp_path):
    run_on_two_ranks(exchange_on_rank, tmp_path)
