"""Mimi for Kyutai's runtime, from the hub's kyutai/mimi, which is in the transformers layout.

As a program, writes it in the layout of the file that Moshi and PersonaPlex ship.
"""

import argparse
import re

import torch
from huggingface_hub import hf_hub_download
from moshi.models import MimiModel, loaders
from safetensors.torch import load_file, save_file
from torch import Tensor

RENAMES = [
    (r"(coder)\.model\.", r"\1.layers."),
    (r"(conv\.|convtr\.)+", "conv."),
    (r"transformer\.transformer", "transformer"),
    ("norm1", "input_layernorm"),
    ("norm2", "post_attention_layernorm"),
    (r"linear(\d)", r"mlp.fc\1"),
    ("layer_scale_1", "self_attn_layer_scale"),
    ("layer_scale_2", "mlp_layer_scale"),
    (r"out_projs\.0", "o_proj"),
    ("rvq_first", "semantic_residual_vector_quantizer"),
    ("rvq_rest", "acoustic_residual_vector_quantizer"),
    (r"\.vq\.", "."),
    ("_codebook", "codebook"),
    ("embedding_sum", "embed_sum"),
    ("_initialized", "initialized"),
]


def transformers_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def published_name(name: str) -> str:
    return name.replace("in_projs.0.weight", "in_proj_weight").replace("out_projs.0", "out_proj")


def interleave(rows: Tensor) -> Tensor:
    """Reorders each head's rows from half-split rotary pairs to adjacent ones."""
    return rows.view(8, 2, 32, 512).transpose(1, 2).reshape(512, 512)


def load_mimi() -> MimiModel:
    mimi, state = loaders.get_mimi(None), {}
    source = load_file(hf_hub_download("kyutai/mimi", "model.safetensors"))
    for name in mimi.state_dict():
        theirs = transformers_name(name)
        if "in_projs.0" in name:
            query, key, value = (source[theirs.replace("in_projs.0", f"{part}_proj")] for part in "qkv")
            state[name] = torch.cat([interleave(query), interleave(key), value])
        else:
            state[name] = source[theirs]
    mimi.load_state_dict(state)
    return mimi.requires_grad_(False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the safetensors file to write")
    out = parser.parse_args().out
    save_file({published_name(name): value for name, value in load_mimi().state_dict().items()}, out)
