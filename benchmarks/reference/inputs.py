"""Padded batches and edge lists, in the form that transformers and PyTorch Geometric take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from g2t_core.data.codec import EncodedGraph

# The relation types of the token graph.
DEFAULT = 0
REVERSE = 1


def build_token_edges(source: EncodedGraph) -> Tensor:
    """Return the token graph as [3, edges]: source token, target token and relation type."""
    return _build_edges(*map(tuple, (source.entity, source.triple, source.heads, source.tails)))


@cache
def _build_edges(
    entity: tuple[int, ...], triple: tuple[int, ...], *heads_and_tails: tuple[int, ...]
) -> Tensor:
    """Link head to relation tokens and relation to tail tokens, in both directions."""
    edges = []
    for triple_index, endpoints in enumerate(zip(*heads_and_tails, strict=True)):
        heads, tails = (
            [i for i, e in enumerate(entity) if e == endpoint] for endpoint in endpoints
        )
        relation = [i for i, t in enumerate(triple) if t == triple_index]
        for u, v in (*product(heads, relation), *product(relation, tails)):
            edges += [(u, v, DEFAULT), (v, u, REVERSE)]
    return torch.tensor(edges, dtype=torch.long).view(-1, 3).T


def pad_rows(rows: Sequence[Sequence[int]], value: int, device: torch.device) -> Tensor:
    """Return `rows` as one tensor, padded on the right with `value`."""
    return pad_sequence([torch.tensor(row) for row in rows], True, value).to(device)


@dataclass
class PaddedInputs:
    """A batch of graphs as padded token ids, an attention mask, and one edge list per graph."""

    sources: Sequence[EncodedGraph]
    ids: Tensor
    mask: Tensor
    edges: list[Tensor]

    @classmethod
    def from_sources(
        cls, sources: Sequence[EncodedGraph], pad_id: int, device: torch.device
    ) -> "PaddedInputs":
        """Pad `sources` with `pad_id`, and build their edge lists."""
        ids = pad_rows([source.ids for source in sources], pad_id, device)
        mask = pad_rows([[1] * len(source.ids) for source in sources], 0, device)
        return cls(sources, ids, mask, [build_token_edges(source).to(device) for source in sources])

    def concatenate_edges(self) -> tuple[Tensor, Tensor]:
        """Return the edge index and relation types for the flattened batch, padding included."""
        width = self.ids.shape[1]
        index = torch.cat([edges[:2] + b * width for b, edges in enumerate(self.edges)], dim=1)
        return index, torch.cat([edges[2] for edges in self.edges])
