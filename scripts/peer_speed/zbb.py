"""The Zero-Buffer Benchmark on pocket at f32, from the user's audio to the model's."""

import json
from pathlib import Path

import numpy as np
import torch
from moshi.models import LMGen, LMModel, MimiModel
from oracles.kyutai import load
from oracles.method import Steering
from torch import Tensor, nn

from .codec import CHUNK_FRAMES, in_chunks
from .timing import Times, once_ms

POCKET = Path(__file__).parents[2] / "assets" / "pocket"


def converse(lm: LMModel, user: Tensor, steering: Steering) -> Tensor:
    """The user's codes [conversation, 8, frame] to the model's, all conversations in one batch."""
    generator, said = LMGen(lm), []

    def steer(_module: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
        return output + steering.additions(len(said))[steering.layer][:, None].to(output.device)

    with lm.transformer.layers[steering.layer].register_forward_hook(steer), generator.streaming(len(user)):
        for frame in user.split(1, -1):
            tokens = generator.step(frame)
            said.append(frame if tokens is None else tokens[:, 1:])
    return torch.cat(said, -1)


def time_zbb(mimi: MimiModel, folder: str) -> Times:
    """Each distinct recording is encoded once, and only the part of an answer that bargein keeps is decoded."""
    job = json.loads((Path(folder) / "job.json").read_text())
    timelines, device = job["timelines"], next(mimi.parameters()).device
    lm = load(POCKET).to(device)
    frames = max(timeline["end"] for timeline in timelines)
    never = [frames] * (2 * len(timelines))
    onsets = torch.tensor(never + [timeline["query"] for timeline in timelines])
    steering = Steering(0.03 * torch.randn(lm.dim), job["layer"], job["strength"], job["spanFrames"], onsets)

    def encode(name: str) -> Tensor:
        audio = torch.from_numpy(np.fromfile(Path(folder) / name, np.float32)).to(device)
        mimi.reset_streaming()
        codes = in_chunks(mimi.encode, audio[None, None], CHUNK_FRAMES * mimi.frame_size)
        return nn.functional.pad(codes, (0, frames - codes.shape[-1]))

    def whole() -> None:
        alone, prompted = ([encode(f"{n}.{kind}.f32") for n in range(len(timelines))] for kind in ("alone", "prompted"))
        said = converse(lm, torch.cat(alone + prompted + prompted).to(device), steering)
        for codes, timeline in zip(said, 3 * timelines, strict=True):
            mimi.reset_streaming()
            in_chunks(mimi.decode, codes[None, :, timeline["clip"] : timeline["end"]], CHUNK_FRAMES)

    with mimi.streaming(1):
        return {"tuned": {"ms": once_ms(whole), "batch": len(onsets)}}
