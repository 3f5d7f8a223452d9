"""Conversations on Kyutai's runtime, the moshi package, in float32."""

import json
from pathlib import Path

import torch
from moshi.models import LMGen, LMModel, loaders
from torch import Tensor

from .method import Steering, log_affinities, probed


def load(folder: Path) -> LMModel:
    config = json.loads((folder / "config.json").read_text())
    sizes = {key: value for key, value in config.items() if not key.endswith("_name")}
    return loaders.get_moshi_lm(folder / "model.safetensors", sizes, "cpu", torch.float32)


@torch.no_grad()
def converse(
    lm: LMModel, user: Tensor, *, greedy: bool = False, record: bool = False, steering: Steering | None = None
) -> dict[str, Tensor]:
    """Plays the user's codes [batch, 8, frame] to the model.

    Gives text and audio as emitted, and with record also margins, hidden, logGeneration and logPerception. Each is
    [batch, frame, ...], for the pass that first reads that frame's codebook 0. Pass 0 reads initial tokens instead.
    """
    rows, emitted, frames = [], {}, user.shape[2]
    generator = LMGen(
        lm,
        use_sampling=not greedy,
        on_text_hook=lambda token: emitted.update(text=token),
        on_audio_hook=lambda codes: emitted.update(audio=codes),
    )
    with probed(lm) as probe, generator.streaming(len(user)):
        for frame in range(frames):
            probe.additions = steering.additions(frame) if steering else {}
            generator.step(user[:, :, frame, None])
            row = dict(emitted)
            if record:
                row |= {"margins": probe.margins(), "hidden": probe.hidden()}
                upcoming = user[:, 0, frame + 1] if frame + 1 < frames else None
                affinities = log_affinities(lm, row["hidden"], row["text"], row["audio"][:, 0], upcoming)
                row["logGeneration"], row["logPerception"] = affinities
            rows.append(row)
    return {key: torch.stack([row[key] for row in rows], 1) for key in rows[0]}
