"""The shipped stimuli, placed on a track of whole frames."""

import json

import numpy as np
import soundfile
import torch
from torch import Tensor

from .files import STIMULI

RATE = 24000
FRAME_SAMPLES = 1920
LEAD_IN = RATE // 2
INTERRUPTION_DELAY = 5 * RATE
LOUD_RMS = 0.01


def stimuli(kind: str) -> list[dict]:
    """The stimuli of one kind: claim, prompt or turn."""
    every = map(json.loads, (STIMULI / "stimuli.jsonl").read_text().splitlines())
    return [stimulus for stimulus in every if stimulus["kind"] == kind]


def clip(stimulus_id: str) -> np.ndarray:
    return soundfile.read(STIMULI / "audio" / f"{stimulus_id}.opus", dtype="float32")[0]


def track(frames: int, *placed: tuple[int, np.ndarray]) -> Tensor:
    """Silence, with each (first sample, clip) written over it."""
    audio = np.zeros(frames * FRAME_SAMPLES, np.float32)
    for start, samples in placed:
        audio[start : start + len(samples)] = samples
    return torch.from_numpy(audio)


def loud_frames(audio: Tensor) -> Tensor:
    return audio.unflatten(-1, (-1, FRAME_SAMPLES)).square().mean(-1).sqrt() > LOUD_RMS
