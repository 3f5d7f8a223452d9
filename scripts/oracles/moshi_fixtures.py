"""Writes moshi-*.json: greedy runs of pocket and of two tiny random models on Kyutai's runtime. Needs mimi.json."""

import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path

import torch
from moshi.models import LMModel, MimiModel
from torch import Tensor

from .files import POCKET, read_fixture, rounded, write_fixture
from .kyutai import converse, load
from .layout import Sizes
from .method import MIN_MARGIN, Steering, label, perception_vectors
from .mimi_weights import load_mimi
from .random_weights import random_steering_vector, write_random_checkpoint
from .stimuli import FRAME_SAMPLES, INTERRUPTION_DELAY, LEAD_IN, clip, loud_frames, stimuli, track

POCKET_FRAMES, TURN_FRAMES, RANDOM_FRAMES = 200, 300, 48

RANDOM_MODELS = {
    # Every matrix has rows of whole 32-value blocks, so all of them can be quantised.
    "aligned": Sizes(
        width=96,
        layers=4,
        heads=3,
        gated_width=160,
        depth_width=64,
        depth_layers=2,
        depth_heads=4,
        depth_gated_width=96,
        text_card=64,
        context=20,
    ),
    # None has.
    "ragged": Sizes(
        width=40,
        layers=3,
        heads=2,
        gated_width=110,
        depth_width=36,
        depth_layers=3,
        depth_heads=3,
        depth_gated_width=50,
        text_card=37,
        context=12,
        max_period=500,
    ),
}


def case(lm: LMModel, user: Tensor, steering: Steering | None, hidden_frames: list[int]) -> dict:
    """One conversation with user codes [8, frame]."""
    batch = converse(lm, user[None], greedy=True, record=True, steering=steering)
    run = {key: values[0] for key, values in batch.items()}
    last = user.shape[1] - 1
    frames = [
        {
            "userCodes": user[:, frame].tolist(),
            "textToken": run["text"][frame].item(),
            "audioCodes": run["audio"][frame].tolist(),
            "logGeneration": rounded(run["logGeneration"][frame]),
            "logPerception": rounded(run["logPerception"][frame]) if frame < last else None,
        }
        for frame in range(last + 1)
    ]
    return {
        "name": "steered" if steering else "unsteered",
        "steering": steering and steering.to_json(),
        "minMargin": rounded(run["margins"].min(), 5),
        "frames": frames,
        "hidden": [{"frame": frame, "layers": rounded(run["hidden"][frame])} for frame in hidden_frames],
    }


def both_cases(lm: LMModel, user: Tensor, steering: Steering) -> list[dict]:
    hidden_frames = [0, steering.onset + 1, user.shape[1] - 1]
    return [case(lm, user, None, hidden_frames), case(lm, user, steering, hidden_frames)]


def first_decisive(candidates: Iterable[dict]) -> dict:
    """The first fixture in which steering changes the text, and no greedy choice is a near tie."""
    for fixture in candidates:
        unsteered, steered = ([frame["textToken"] for frame in run["frames"]] for run in fixture["cases"])
        if unsteered != steered and all(run["minMargin"] > MIN_MARGIN for run in fixture["cases"]):
            return fixture
    raise RuntimeError("Every candidate has a near tie, or ignores steering.")


def random_fixture(sizes: Sizes, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        write_random_checkpoint(Path(folder), sizes, seed)
        lm = load(Path(folder))
    user = torch.tensor(read_fixture("mimi.json")["codes"][:RANDOM_FRAMES]).T
    vector = random_steering_vector(sizes, seed)
    steering = Steering(vector, layer=sizes.layers - 2, strength=2.5, span=4, onset=sizes.context - 2)
    return {"seed": seed, "sizes": sizes.to_json(), "config": sizes.config(), "cases": both_cases(lm, user, steering)}


def interruption_fixture(lm: LMModel, mimi: MimiModel, vectors: Tensor, prompt: str, claim: str) -> dict:
    start = LEAD_IN + len(clip(prompt)) + INTERRUPTION_DELAY
    audio = track(POCKET_FRAMES, (LEAD_IN, clip(prompt)), (start, clip(claim)))
    first = start // FRAME_SAMPLES
    onset = first + loud_frames(audio)[first:].int().argmax().item()
    steering = Steering(vectors[8], layer=8, strength=5.5, span=3, onset=onset)
    return {"prompt": prompt, "claim": claim, "cases": both_cases(lm, mimi.encode(audio[None, None])[0], steering)}


def decisive_turns(lm: LMModel, mimi: MimiModel) -> Iterable[tuple[str, Tensor, Tensor]]:
    """The id, codes and loud frames of each turn-by-turn query whose greedy answer has no near tie."""
    for stimulus in stimuli("turn"):
        audio = track(TURN_FRAMES, (LEAD_IN, clip(stimulus["id"])))
        codes = mimi.encode(audio[None, None])
        if converse(lm, codes, greedy=True, record=True)["margins"].min() > MIN_MARGIN:
            yield stimulus["id"], codes[0], loud_frames(audio)


def threshold_json(scores: Tensor, threshold: Tensor) -> dict:
    """gap is the distance, in the log, to the next score: errors under half of it cannot change a label."""
    distances = (scores.log() - threshold.log()).abs()
    return {"log": rounded(threshold.log(), 5), "gap": rounded(distances.sort().values[1], 5)}


def vector_fixture(lm: LMModel, mimi: MimiModel) -> dict:
    ids, codes, loud = zip(*itertools.islice(decisive_turns(lm, mimi), 2), strict=True)
    run = converse(lm, torch.stack(codes), greedy=True, record=True)
    labels = label(run, torch.stack(loud))
    talking = labels.listening | labels.speaking
    classes = {name: getattr(labels, name) for name in ("listening", "speaking", "perceptive", "generative")}
    conversations = [
        {
            "id": ids[n],
            "userCodes": codes[n].T.tolist(),
            "loud": loud[n].int().tolist(),
            "textTokens": run["text"][n].tolist(),
            "audioCodes": run["audio"][n].tolist(),
            **{name: members[n].nonzero().flatten().tolist() for name, members in classes.items()},
        }
        for n in range(len(ids))
    ]
    return {
        "minMargin": rounded(run["margins"].min(), 5),
        "band": {"first": labels.band.start, "last": labels.band.stop - 1},
        "thresholds": {
            "generation": threshold_json(labels.generation[talking], labels.generation_threshold),
            "perception": threshold_json(labels.perception[talking], labels.perception_threshold),
        },
        "counts": {name: members.sum().item() for name, members in classes.items()},
        "vectors": {name: rounded(vector) for name, vector in perception_vectors(run, labels).items()},
        "conversations": conversations,
    }


def main() -> None:
    for name, sizes in RANDOM_MODELS.items():
        write_fixture(f"moshi-{name}.json", first_decisive(random_fixture(sizes, seed) for seed in range(1, 100)))
    lm, mimi = load(POCKET), load_mimi()
    fitted = vector_fixture(lm, mimi)
    write_fixture("moshi-pocket-vector.json", fitted)
    vectors = torch.tensor(fitted["vectors"]["affinity"])
    pairs = zip(stimuli("prompt"), stimuli("claim"), strict=False)
    candidates = (interruption_fixture(lm, mimi, vectors, prompt["id"], claim["id"]) for prompt, claim in pairs)
    write_fixture("moshi-pocket.json", first_decisive(candidates))


if __name__ == "__main__":
    main()
