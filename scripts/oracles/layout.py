"""Moshi's checkpoint layout: its tensors, its config.json and its fixed tokens."""

from dataclasses import asdict, dataclass

CARD = 2048
CODEBOOKS = 8
END_PAD, PAD = 0, 3
SILENCE = [948, 243, 1178, 546, 1736, 1030, 1978, 2008]


@dataclass(frozen=True, kw_only=True)
class Sizes:
    width: int
    layers: int
    heads: int
    gated_width: int
    depth_width: int
    depth_layers: int
    depth_heads: int
    depth_gated_width: int
    depth_steps: int = CODEBOOKS
    text_card: int
    context: int
    max_period: int = 10000

    def to_json(self) -> dict[str, int]:
        """With the names that test/support/random-checkpoint.ts uses."""
        return {name[0] + name.title().replace("_", "")[1:]: size for name, size in asdict(self).items()}

    def config(self) -> dict:
        """Kyutai's config.json, whose feed-forward widths are 3/2 of the gated ones."""
        delays = [0] + [1] * (CODEBOOKS - 1)
        return {
            "dim": self.width,
            "text_card": self.text_card,
            "existing_text_padding_id": PAD,
            "n_q": 2 * CODEBOOKS,
            "dep_q": self.depth_steps,
            "card": CARD,
            "num_heads": self.heads,
            "num_layers": self.layers,
            "hidden_scale": self.gated_width * 1.5 / self.width,
            "causal": True,
            "layer_scale": None,
            "context": self.context,
            "max_period": self.max_period,
            "gating": "silu",
            "norm": "rms_norm_f32",
            "positional_embedding": "rope",
            "depformer_dim": self.depth_width,
            "depformer_dim_feedforward": self.depth_gated_width * 3 // 2,
            "depformer_num_heads": self.depth_heads,
            "depformer_num_layers": self.depth_layers,
            "depformer_layer_scale": None,
            "depformer_multi_linear": True,
            "depformer_context": 8,
            "depformer_max_period": 10000,
            "depformer_gating": "silu",
            "depformer_pos_emb": "none",
            "depformer_weights_per_step": True,
            "delays": [0, *delays, *delays],
        }

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The tensors of the published, fused layout."""
        shapes = {
            "text_emb.weight": (self.text_card + 1, self.width),
            "out_norm.alpha": (1, 1, self.width),
            "text_linear.weight": (self.text_card, self.width),
            "depformer_text_emb.weight": (self.text_card + 1, self.depth_width),
        }
        for stream in range(2 * CODEBOOKS):
            shapes[f"emb.{stream}.weight"] = (CARD + 1, self.width)
        for layer in range(self.layers):
            shapes |= block_shapes(f"transformer.layers.{layer}", self.width, self.gated_width, 1)
        for step in range(self.depth_steps):
            shapes[f"depformer_in.{step}.weight"] = (self.depth_width, self.width)
            shapes[f"linears.{step}.weight"] = (CARD, self.depth_width)
        for step in range(self.depth_steps - 1):
            shapes[f"depformer_emb.{step}.weight"] = (CARD + 1, self.depth_width)
        for layer in range(self.depth_layers):
            prefix = f"depformer.layers.{layer}"
            shapes |= block_shapes(prefix, self.depth_width, self.depth_gated_width, self.depth_steps)
        return shapes


def gating_name(block: str, step: int, steps: int) -> str:
    return f"{block}.gating.{step}" if steps > 1 else f"{block}.gating"


def block_shapes(block: str, width: int, gated_width: int, steps: int) -> dict[str, tuple[int, ...]]:
    shapes = {
        f"{block}.norm1.alpha": (1, 1, width),
        f"{block}.norm2.alpha": (1, 1, width),
        f"{block}.self_attn.in_proj_weight": (steps * 3 * width, width),
        f"{block}.self_attn.out_proj.weight": (steps * width, width),
    }
    for step in range(steps):
        shapes[f"{gating_name(block, step, steps)}.linear_in.weight"] = (2 * gated_width, width)
        shapes[f"{gating_name(block, step, steps)}.linear_out.weight"] = (width, gated_width)
    return shapes
