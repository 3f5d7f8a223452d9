"""Moshi's architecture at pocket's size, in a form that trains quickly on a CPU, and its export to Moshi's layout."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..oracles.layout import CARD, CODEBOOKS, Sizes, gating_name

HEAD = 64
CLAIM_CLASSES = 26


def pocket_sizes(text_card: int) -> Sizes:
    return Sizes(
        width=128,
        layers=12,
        heads=128 // HEAD,
        gated_width=352,
        depth_width=128,
        depth_layers=2,
        depth_heads=128 // HEAD,
        depth_gated_width=352,
        text_card=text_card,
        context=128,
    )


def matrix(*shape: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * gain / math.sqrt(shape[-1]))


def norm(x: Tensor, alpha: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-8) * alpha


def feed_forward(x: Tensor, up: Tensor, down: Tensor) -> Tensor:
    gate, value = up.chunk(2, -2)
    return (F.silu(x @ gate.mT) * (x @ value.mT)) @ down.mT


class Block(nn.Module):
    """A transformer block. In the depth transformer, its matrices have a leading axis of steps."""

    def __init__(self, steps: tuple[int, ...], width: int, gated_width: int, gain: float) -> None:
        super().__init__()
        self.qkv = matrix(*steps, 3 * width, width)
        self.out = matrix(*steps, width, width, gain=gain)
        self.up = matrix(*steps, 2 * gated_width, width)
        self.down = matrix(*steps, width, gated_width, gain=gain)
        self.norm1 = nn.Parameter(torch.ones(width))
        self.norm2 = nn.Parameter(torch.ones(width))

    def matrices(self) -> list[nn.Parameter]:
        return [self.qkv, self.out, self.up, self.down]

    def over_frames(self, x: Tensor, rotation: Tensor, mask: Tensor) -> Tensor:
        """x is [batch, frame, width]."""
        y, values_from = norm(x, self.norm1), 2 * x.shape[-1]
        pairs = torch.view_as_complex((y @ self.qkv[:values_from].T).unflatten(-1, (2, -1, HEAD // 2, 2)))
        q, k = torch.view_as_real(pairs * rotation).flatten(-2).permute(2, 0, 3, 1, 4)
        v = (y @ self.qkv[values_from:].T).unflatten(-1, (-1, HEAD)).transpose(1, 2)
        x = x + F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2) @ self.out.T
        return x + feed_forward(norm(x, self.norm2), self.up, self.down)

    def over_steps(self, x: Tensor) -> Tensor:
        """x is [step, frame, width], for the first steps."""
        qkv, out, up, down = (weights[: len(x)] for weights in self.matrices())
        if len(x) == 1:  # At one position, attention returns its value.
            attended = norm(x, self.norm1) @ qkv[:, 2 * x.shape[-1] :].mT
        else:
            q, k, v = (norm(x, self.norm1) @ qkv.mT).unflatten(-1, (3, -1, HEAD)).permute(2, 1, 3, 0, 4)
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True).permute(2, 0, 1, 3).flatten(2)
        x = x + attended @ out.mT
        return x + feed_forward(norm(x, self.norm2), up, down)

    def exported(self, name: str) -> dict[str, Tensor]:
        qkv, out, up, down = (weights.view(-1, *weights.shape[-2:]) for weights in self.matrices())
        tensors = {
            f"{name}.norm1.alpha": self.norm1[None, None],
            f"{name}.norm2.alpha": self.norm2[None, None],
            f"{name}.self_attn.in_proj_weight": qkv.flatten(0, 1),
            f"{name}.self_attn.out_proj.weight": out.flatten(0, 1),
        }
        for step in range(len(up)):
            gating = gating_name(name, step, len(up))
            tensors |= {f"{gating}.linear_in.weight": up[step], f"{gating}.linear_out.weight": down[step]}
        return tensors


class Network(nn.Module):
    """An audio embedding is a projection of Mimi's centroid, so that neighbouring codes are alike.

    Codebook 0 adds a free row. Speaker 0 is the model and speaker 1 the user. The word and claim heads only help
    training, and are not exported.
    """

    def __init__(self, sizes: Sizes, centroids: Tensor, word_count: int) -> None:
        super().__init__()
        self.sizes, width, depth_width = sizes, sizes.width, sizes.depth_width
        centred = centroids - centroids.mean(1, keepdim=True)
        spread = torch.stack([centred[0].std(), *[centred[1].std()] * (CODEBOOKS - 1)])
        self.centroids = F.pad(centred / spread[:, None, None], (0, 0, 0, 1))  # The initial token's row is zero.
        self.project = matrix(2, 2, width, centroids.shape[-1], gain=0.6)  # [speaker, codebook 0 or the rest, ...]
        self.free = nn.Parameter(torch.zeros(2, CARD + 1, width))
        self.text_embedding = nn.Parameter(torch.randn(sizes.text_card + 1, width) * 0.5)
        self.out_norm = nn.Parameter(torch.ones(width))
        self.text_head = matrix(sizes.text_card, width, gain=0.3)
        self.word_head = matrix(word_count + 1, width, gain=0.3)
        self.claim_head = matrix(3 * CLAIM_CLASSES, width, gain=0.3)
        self.depth_in = matrix(CODEBOOKS, depth_width, width)
        self.depth_text_embedding = nn.Parameter(torch.randn(sizes.text_card + 1, depth_width) * 0.3)
        self.depth_embedding = nn.Parameter(torch.randn(CODEBOOKS - 1, CARD + 1, depth_width))
        self.audio_heads = matrix(CODEBOOKS, CARD, depth_width, gain=0.3)
        self.temporal = nn.ModuleList(Block((), width, sizes.gated_width, 0.2) for _ in range(sizes.layers))
        self.depth = nn.ModuleList(
            Block((CODEBOOKS,), depth_width, sizes.depth_gated_width, 0.5) for _ in range(sizes.depth_layers)
        )

    def embed_audio(self, speaker: int, codes: Tensor) -> Tensor:
        """codes is [batch, frame, 8]."""
        rows = (codes[..., 1:] + torch.arange(1, CODEBOOKS) * (CARD + 1)).flatten(0, 1)
        rest = F.embedding_bag(rows, self.centroids.flatten(0, 1), mode="sum").unflatten(0, codes.shape[:2])
        free, first = F.embedding(codes[..., 0], self.free[speaker]), self.centroids[0][codes[..., 0]]
        return first @ self.project[speaker, 0].T + rest @ self.project[speaker, 1].T + free

    def layers(self, x: Tensor) -> list[Tensor]:
        """The output of each temporal block."""
        positions, pairs = torch.arange(x.shape[1]), torch.arange(HEAD // 2) / (HEAD // 2)
        gap = positions[:, None] - positions
        mask = ((gap >= 0) & (gap < self.sizes.context)).float().log()
        rotation = torch.polar(torch.ones(1), positions[:, None, None, None] * self.sizes.max_period**-pairs)
        outputs = []
        for block in self.temporal:
            x = block.over_frames(x, rotation, mask)
            outputs.append(x)
        return outputs

    def audio_loss(self, normed: Tensor, text: Tensor, codes: Tensor) -> Tensor:
        """The depth transformer's surprise at codes [frame, step], for the first steps."""
        codes, steps = codes.T, codes.shape[1]
        previous = [F.embedding(text, self.depth_text_embedding)]
        previous += [F.embedding(codes[step], self.depth_embedding[step]) for step in range(steps - 1)]
        x = normed @ self.depth_in[:steps].mT + torch.stack(previous)
        for block in self.depth:
            x = block.over_steps(x)
        return F.cross_entropy((x @ self.audio_heads[:steps].mT).flatten(0, 1), codes.flatten())

    @torch.no_grad()
    def copy_model_embeddings_to_user(self) -> None:
        self.project[1], self.free[1] = self.project[0], self.free[0]

    @torch.no_grad()
    def exported(self) -> dict[str, Tensor]:
        """In the published, fused layout, as bfloat16."""
        first = self.centroids[0] @ self.project[:, 0].mT + self.free
        rest = self.centroids[1:] @ self.project[:, 1, None].mT
        tensors = {
            "text_emb.weight": self.text_embedding,
            "out_norm.alpha": self.out_norm[None, None],
            "text_linear.weight": self.text_head,
            "depformer_text_emb.weight": self.depth_text_embedding,
        }
        numbered = {
            "emb": torch.cat([first[:, None], rest], 1).flatten(0, 1),
            "depformer_in": self.depth_in,
            "depformer_emb": self.depth_embedding,
            "linears": self.audio_heads,
        }
        for name, tables in numbered.items():
            tensors |= {f"{name}.{n}.weight": table for n, table in enumerate(tables)}
        for name, blocks in (("transformer", self.temporal), ("depformer", self.depth)):
            for n, block in enumerate(blocks):
                tensors |= block.exported(f"{name}.layers.{n}")
        return {name: tensor.bfloat16().contiguous() for name, tensor in tensors.items()}
