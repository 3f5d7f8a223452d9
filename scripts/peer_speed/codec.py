"""Mimi at f32, with random weights."""

from collections.abc import Callable

import torch
from moshi.models import MimiModel
from torch import Tensor

from .timing import Times, median_ms

# On a CPU, a recording in chunks of this many frames takes about a third less time than in one call.
CHUNK_FRAMES = 32


def in_chunks(convert: Callable[[Tensor], Tensor], values: Tensor, length: int) -> Tensor:
    return torch.cat([convert(chunk) for chunk in values.split(length, -1)], -1).cpu()


def time_codec(mimi: MimiModel, direction: str, streamed: bool, frames: int) -> Times:
    device = next(mimi.parameters()).device
    audio = 0.03 * torch.randn(1, 1, frames * mimi.frame_size, device=device)
    convert, values = (mimi.encode, audio) if direction == "encode" else (mimi.decode, mimi.encode(audio))
    frame_length = values.shape[-1] // frames

    def frame_ms(chunk_frames: int) -> dict[str, float]:
        return {"ms": median_ms(device.type, lambda: in_chunks(convert, values, chunk_frames * frame_length)) / frames}

    whole = None if streamed else frame_ms(frames)
    with mimi.streaming(1):
        chunked = frame_ms(1 if streamed else CHUNK_FRAMES)
    return {"shipped": whole or chunked, "tuned": chunked}
