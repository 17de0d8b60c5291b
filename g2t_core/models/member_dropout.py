"""Dropout masks on a CPU, which are the same whether a trial runs alone or in a group.

Alone, each mask takes one seed from torch's random generator. In a group, each member has its own
generator, and takes the same seeds from it for masks of the same shapes.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch

Region = tuple[slice, ...]
"""The index of the part of a group's tensor that a member would compute in one call alone."""
MemberRegions = Sequence[Sequence[Region]]

_SEED_LIMIT = 1 << 62
_SEED_CHUNK_SIZE = 256


class _MemberSeeds:
    """The sequence of mask seeds of each member, for one forward and backward pass."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.streams = [_iter_mask_seeds(seed) for seed in seeds]
        self._seeds_by_call: dict[int, list[list[int]]] = {}

    def draw_seeds(self, call_id: int, regions: MemberRegions) -> list[list[int]]:
        """Return one seed per region. A `call_id` that recomputation repeats gets the same ones."""
        if call_id not in self._seeds_by_call:
            self._seeds_by_call[call_id] = [
                [next(stream) for _ in member_regions]
                for stream, member_regions in zip(self.streams, regions, strict=True)
            ]
        return self._seeds_by_call[call_id]


_member_seeds: ContextVar[_MemberSeeds | None] = ContextVar("member_seeds", default=None)


@contextmanager
def use_member_seeds(seeds: Sequence[int]) -> Iterator[None]:
    """Draw each member's masks in the block as after `torch.manual_seed` with its seed."""
    token = _member_seeds.set(_MemberSeeds(seeds))
    try:
        yield
    finally:
        _member_seeds.reset(token)


def draw_random_bits(shape: Sequence[int], regions: MemberRegions | None = None) -> np.ndarray:
    """Return 16 random bits for each element of a tensor of `shape`.

    Args:
        regions: For a group, the regions of each member. None: its block of the first axis.
    """
    seed = int(torch.randint(_SEED_LIMIT, ()))  # torch's seed thus determines every mask.
    member_seeds = _member_seeds.get()
    if member_seeds is None:
        return _generate_bits(seed, shape)
    if regions is None:
        size = shape[0] // len(member_seeds.streams)
        regions = [[(slice(start, start + size),)] for start in range(0, shape[0], size)]
    bits = np.zeros(shape, np.uint16)
    for member_regions, seeds in zip(regions, member_seeds.draw_seeds(seed, regions), strict=True):
        for region, region_seed in zip(member_regions, seeds, strict=True):
            bits[region] = _generate_bits(region_seed, bits[region].shape)
    return bits


def _generate_bits(seed: int, shape: Sequence[int]) -> np.ndarray:
    """Return a uint16 array of `shape`. More rows leave the values of the first rows unchanged."""
    size = math.prod(shape)
    return np.random.SFC64(seed).random_raw(-(-size // 4)).view(np.uint16)[:size].reshape(shape)


def _iter_mask_seeds(seed: int) -> Iterator[int]:
    """Yield the values of `torch.randint(_SEED_LIMIT, ())` after `torch.manual_seed(seed)`."""
    generator = torch.Generator().manual_seed(seed)
    while True:
        yield from torch.randint(_SEED_LIMIT, (_SEED_CHUNK_SIZE,), generator=generator).tolist()
