"""Writes speech.wav and mimi.json: Mimi's codes for it, and their decoding, both streamed a frame at a time."""

import soundfile
import torch
from moshi.models import MimiModel
from torch import Tensor

from .files import FIXTURES, rounded, write_fixture
from .mimi_weights import load_mimi
from .stimuli import FRAME_SAMPLES, RATE, clip

FRAMES = 150  # The transformers' caches fill at 125.
STRIDE = 97


def encode_streaming(mimi: MimiModel, audio: Tensor) -> Tensor:
    """[frame, 8]"""
    with mimi.streaming(1):
        return torch.stack([mimi.encode(frame[None, None]).flatten() for frame in audio.view(-1, FRAME_SAMPLES)])


def decode_streaming(mimi: MimiModel, codes: Tensor) -> Tensor:
    with mimi.streaming(1):
        return torch.cat([mimi.decode(frame[None, :, None]).flatten() for frame in codes])


def main() -> None:
    path, mimi = FIXTURES / "speech.wav", load_mimi()
    soundfile.write(path, clip("turn-00")[: FRAMES * FRAME_SAMPLES], RATE, subtype="PCM_16")
    codes = encode_streaming(mimi, torch.from_numpy(soundfile.read(path, dtype="float32")[0]))
    audio = decode_streaming(mimi, codes)
    decoded = {"length": len(audio), "stride": STRIDE, "samples": rounded(audio[::STRIDE], 5)}
    write_fixture("mimi.json", {"input": path.name, "codes": codes.tolist(), "decoded": decoded})


if __name__ == "__main__":
    main()
