"""The Zero-Buffer Benchmark on pocket at f32, from the user's audio to the model's."""

import json
from pathlib import Path

import numpy as np
import torch
from moshi.models import LMGen, LMModel, MimiModel, loaders
from moshi.utils.compile import no_compile, no_cuda_graph
from torch import Tensor, nn

from .codec import CHUNK_FRAMES, in_chunks
from .timing import Times, once_ms

POCKET = Path(__file__).parents[2] / "assets" / "pocket"


def converse(lm: LMModel, user: Tensor, onsets: Tensor, layer: int, strength: float, span: int) -> Tensor:
    """The user's codes [conversation, 8, frame] to the model's, all conversations in one batch."""
    generator, said = LMGen(lm), []
    vector = 0.03 * torch.randn(lm.dim, device=user.device)

    def steer(_module: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
        elapsed = len(said) - onsets
        return output + (strength * (1 - elapsed / span).clamp(min=0) * (elapsed >= 0))[:, None, None] * vector

    # Compiled kernels and CUDA graphs would bypass the hook.
    hook = lm.transformer.layers[layer].register_forward_hook(steer)
    with no_compile(), no_cuda_graph(), hook, generator.streaming(len(user)):
        for frame in user.split(1, -1):
            tokens = generator.step(frame)
            said.append(frame if tokens is None else tokens[:, 1:])
    return torch.cat(said, -1)


def time_zbb(mimi: MimiModel, folder: str) -> Times:
    """Each distinct recording is encoded once, and only the part of an answer that bargein keeps is decoded."""
    job = json.loads((Path(folder) / "job.json").read_text())
    timelines, device = job["timelines"], next(mimi.parameters()).device
    config = json.loads((POCKET / "config.json").read_text())
    sizes = {key: value for key, value in config.items() if not key.endswith("_name")}
    lm = loaders.get_moshi_lm(POCKET / "model.safetensors", sizes, device, torch.float32)
    frames = max(timeline["end"] for timeline in timelines)
    never = [frames] * (2 * len(timelines))
    onsets = torch.tensor(never + [timeline["query"] for timeline in timelines], device=device)

    def encode(name: str) -> Tensor:
        audio = torch.from_numpy(np.fromfile(Path(folder) / name, np.float32)).to(device)
        mimi.reset_streaming()
        codes = in_chunks(mimi.encode, audio[None, None], CHUNK_FRAMES * mimi.frame_size)
        return nn.functional.pad(codes, (0, frames - codes.shape[-1]))

    def whole() -> None:
        alone, prompted = ([encode(f"{n}.{kind}.f32") for n in range(len(timelines))] for kind in ("alone", "prompted"))
        user = torch.cat(alone + prompted + prompted).to(device)
        said = converse(lm, user, onsets, job["layer"], job["strength"], job["spanFrames"])
        for codes, timeline in zip(said, 3 * timelines, strict=True):
            mimi.reset_streaming()
            in_chunks(mimi.decode, codes[None, :, timeline["clip"] : timeline["end"]], CHUNK_FRAMES)

    with mimi.streaming(1):
        return {"tuned": {"ms": once_ms(whole), "batch": len(onsets)}}
