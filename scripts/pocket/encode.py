"""Step 3: encode varied copies of the user's clips with Mimi, as pieces for conversations.

A claim is cut after its subject, on a frame boundary, so that any subject can be joined to any description.
"""

import io
import pickle
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soundfile
import torch
from moshi.models import MimiModel

from ..oracles.mimi_weights import load_mimi
from ..oracles.stimuli import FRAME_SAMPLES, RATE
from .texts import KOKORO_VOICES
from .work import pieces_path, read_pack, step_parser

TRACK_FRAMES = 110  # Pieces are encoded together, on tracks at least this long.
SILENCE_FRAMES = 160
EXTRA_SUBJECTS = 6200


class Cut(NamedTuple):
    """Audio in whole frames, the frames whose codes are kept, and each word with the frame at which it ends."""

    audio: np.ndarray
    first: int
    length: int
    words: list[tuple[str, float]]


def vary_and_cut(clip: dict, kind: str, rng: random.Random) -> Cut:
    """The clip at a random speed, level, spectral tilt and offset."""
    audio, speed = soundfile.read(io.BytesIO(clip["opus"]), dtype="float32")[0], rng.uniform(0.86, 1.18)
    audio = np.interp(np.arange(0, len(audio) - 1, speed), np.arange(len(audio)), audio)
    audio = 10 ** rng.uniform(-0.6, 0.1) * (audio + rng.uniform(-0.6, 0.5) * np.roll(audio, 1))
    subject_end = max(int(clip["secondWord"] * RATE / speed) + rng.randrange(-960, 960), FRAME_SAMPLES)
    lead = -subject_end % FRAME_SAMPLES if kind in ("subject", "description") else rng.randrange(FRAME_SAMPLES)
    ends = [time * RATE / speed for time in clip["times"][1:]] + [len(audio)]
    words = [(word, (lead + end) / FRAME_SAMPLES) for word, end in zip(clip["text"].split(), ends, strict=True)]
    audio = np.pad(audio, (lead, -(lead + len(audio)) % FRAME_SAMPLES))
    frames, join = len(audio) // FRAME_SAMPLES, (lead + subject_end) // FRAME_SAMPLES
    if kind == "subject":
        return Cut(audio[: join * FRAME_SAMPLES], 0, join, [(words[0][0], join - 0.5)])
    if kind == "description":
        context = min(join, 2)
        rest = [(word, end - join) for word, end in words[1:]]
        return Cut(audio[(join - context) * FRAME_SAMPLES :], context, frames - join + 2, rest)
    return Cut(audio, 0, frames + 2, words)


def jobs(clips: list[dict], shard: int, shards: int, rng: random.Random) -> Iterator[tuple[dict, str]]:
    """Each clip to encode, and the kind of piece to make of it. Kokoro's voices are fewer clips, so they repeat."""

    def of(kind: str) -> list[dict]:
        return [clip for clip in clips if clip["role"] == "train" and clip["kind"] == kind]

    claims, prompts = of("claim"), of("prompt")
    kokoro_claims, kokoro_prompts = ([c for c in group if c["voice"] in KOKORO_VOICES] for group in (claims, prompts))
    whole = prompts + of("query")[::2] + of("other")[::2] + (of("buffer") + of("backchannel")) * 2 + kokoro_prompts * 2
    every = [(clip, "description") for clip in rng.sample(kokoro_claims, 600) + rng.sample(claims, 500)]
    every += [(clip, clip["kind"]) for clip in whole]
    every += [(clip, "subject") for clip in claims + kokoro_claims * 2]
    own = every[shard::shards]
    yield from rng.sample(own, len(own))
    for _ in range(EXTRA_SUBJECTS // shards):
        yield rng.choice(rng.choice([claims, kokoro_claims])), "subject"


class Track:
    """Pieces laid end to end, after three frames of silence."""

    def __init__(self) -> None:
        self.audio = np.zeros(3 * FRAME_SAMPLES)
        self.placed: list[tuple[dict, slice]] = []

    def frames(self) -> int:
        return len(self.audio) // FRAME_SAMPLES

    def add(self, about: dict, cut: Cut, gap_frames: int) -> None:
        start = self.frames() + cut.first
        self.placed.append((about | {"words": cut.words}, slice(start, start + cut.length)))
        self.audio = np.concatenate([self.audio, cut.audio, np.zeros(gap_frames * FRAME_SAMPLES)])

    def encode(self, mimi: MimiModel, rng: random.Random) -> list[dict]:
        if rng.random() < 0.02:  # What silence becomes, as it goes on after speech.
            self.add({"role": "train", "kind": "silence"}, Cut(np.zeros(0), 0, SILENCE_FRAMES, []), SILENCE_FRAMES)
        if rng.random() < 0.35:
            self.audio += np.random.randn(len(self.audio)) * 10 ** rng.uniform(-4.2, -2.4)
        codes = mimi.encode(torch.from_numpy(self.audio).float().clamp(-1, 1)[None, None])[0].T.short().numpy()
        return [about | {"codes": codes[frames].copy()} for about, frames in self.placed]


def main() -> None:
    args = step_parser(__doc__, sharded=True).parse_args()
    torch.set_num_threads(1)
    (clips, _), mimi, rng, track = read_pack(args.work), load_mimi(), random.Random(args.shard), Track()
    with pieces_path(args.work, args.shard).open("wb") as out:
        for clip, kind in jobs(clips, args.shard, args.shards, rng):
            about = {key: clip[key] for key in ("role", "subject", "description", "topic") if key in clip}
            track.add(about | {"kind": kind}, vary_and_cut(clip, kind, rng), gap_frames=rng.choice([2, 2, 3, 4]))
            if track.frames() >= TRACK_FRAMES:
                for piece in track.encode(mimi, rng):
                    pickle.dump(piece, out)
                out.flush()
                track = Track()


if __name__ == "__main__":
    main()
