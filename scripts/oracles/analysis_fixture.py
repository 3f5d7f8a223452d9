"""Writes analysis.json: the paper's analyses of pocket, from Kyutai's runtime and NumPy.

Needs moshi-pocket-vector.json.
"""

import hashlib
import itertools
import json
from collections.abc import Iterator

import numpy as np
import torch
from moshi.models import LMModel, MimiModel
from scipy.special import softmax
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from .files import POCKET, read_fixture, rounded, write_fixture
from .kyutai import converse, load
from .method import MIN_MARGIN, Steering, label, lens
from .mimi_weights import load_mimi
from .stimuli import FRAME_SAMPLES, INTERRUPTION_DELAY, LEAD_IN, clip, loud_frames, stimuli, track

AFFINITIES = ("logGeneration", "logPerception")
STATES = ("perceptive", "generative")
BAND = slice(4, 10)
TURNS, TURN_FRAMES, TURN_WINDOW, STRETCH = 4, 300, 50, 25
FITTED_FRAMES, HELD_OUT_FRAMES, SHOWN_POINTS = 256, 1536, 4
ITEMS, LEAD_FRAMES, WINDOW, HOLD = 3, 8, 30, 2
ATTENTION_LAYER, ATTENDED, LATER, SUMMARY = 9, 16, 12, 5


def short(values: np.ndarray, decimals: int = 3) -> list:
    return rounded(torch.as_tensor(values), decimals)


def attention(lm: LMModel, hidden: Tensor, layer: int) -> np.ndarray:
    """[query frame, key frame], averaged over heads, from a whole conversation's hidden [frame, layer, width]."""
    block, x = lm.transformer.layers[layer], hidden[None, :, layer - 1]
    frames, heads = len(hidden), block.self_attn.num_heads
    q, k, v = block.self_attn.in_projs[0](block.norm1(x)).view(1, frames, 3, heads, -1).permute(2, 0, 3, 1, 4)
    q, k = (part[0].double().numpy() for part in block.self_attn.rope(q, k, torch.zeros(1), time_before_heads=False))
    age = np.subtract.outer(np.arange(frames), np.arange(frames))
    scores = q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1])
    weights = softmax(np.where((age >= 0) & (age < lm.context), scores, -np.inf), -1)

    # These must be the weights that the streaming runtime used.
    mixed = (torch.from_numpy(weights).float() @ v[0]).transpose(0, 1).flatten(1)
    output = block._ff_block(x + block.self_attn.out_projs[0](mixed))
    torch.testing.assert_close(output[0], hidden[:, layer], atol=1e-3, rtol=1e-3)
    return weights.mean(0)


def band_curves(logs: np.ndarray) -> np.ndarray:
    return np.log(np.exp(logs[..., BAND]).mean(-1))


def averaged(stretches: dict[str, np.ndarray]) -> dict:
    """From each affinity's logs [conversation, frame, layer]."""
    maps = {name: short(np.log(np.exp(logs).mean(0)).T) for name, logs in stretches.items()}
    return maps | {"curves": {name: short(band_curves(logs).mean(0)) for name, logs in stretches.items()}}


def lens_tokens(lm: LMModel, hidden: Tensor, text: Tensor) -> dict:
    """A top token that wins by a near tie is null."""
    tokenizer = SentencePieceProcessor(str(POCKET / "tokenizer.model"))

    def name(token: int) -> str:
        return {0: "<EPAD>", 3: "<PAD>"}.get(token) or tokenizer.id_to_piece(token).replace("\u2581", " ")

    scores = lens(lm, hidden, text)[0].numpy().swapaxes(0, 1)
    margins = np.diff(np.sort(scores)[..., -2:])[..., 0]
    return {
        "topTokens": [
            [name(int(token)) if margin > MIN_MARGIN else None for token, margin in zip(*row, strict=True)]
            for row in zip(scores.argmax(-1), margins, strict=True)
        ],
        "logEmitted": short(scores[:, np.arange(len(text)), text.numpy()]),
        "emitted": [name(token) for token in text.tolist()],
    }


def sample(turns: list[dict], hidden: np.ndarray, frames: int) -> list[list[np.ndarray]]:
    """By class and conversation, [frame, layer, width]: as many for both classes, in the order of a hash."""
    classes = [[], []]
    for turn, states in zip(turns, hidden, strict=True):
        each = min(frames // (2 * len(turns)), *(len(turn[state]) for state in STATES))
        for chosen, state in zip(classes, STATES, strict=True):
            keys = (json.dumps([0, "pca", turn["id"], frame], separators=(",", ":")) for frame in turn[state])
            order = np.argsort([hashlib.sha256(key.encode()).hexdigest() for key in keys])
            chosen.append(states[np.array(turn[state])[order[:each]]])
    return classes


def pca(turns: list[dict], hidden: np.ndarray) -> list[dict]:
    half = len(turns) // 2
    fitted = [np.concatenate(members) for members in sample(turns[:half], hidden[:half], FITTED_FRAMES)]
    held_out = sample(turns[half:], hidden[half:], HELD_OUT_FRAMES)
    layers = []
    for layer in range(hidden.shape[2]):
        perceptive, generative = (members[:, layer] for members in fitted)
        frames = np.concatenate([perceptive, generative])
        variances, vectors = np.linalg.eigh(np.cov(frames.T))
        difference = perceptive.mean(0) - generative.mean(0)
        directions = np.stack([vectors[:, -1], vectors[:, -2], difference], 1)
        directions *= np.sign(difference @ directions)
        midpoint = (perceptive.mean(0) + generative.mean(0)) / 2
        places = [[(states[:, layer] - midpoint) @ directions for states in members] for members in held_out]
        is_right = np.concatenate([np.concatenate(places[0]) > 0, np.concatenate(places[1]) <= 0])
        in_turn = [np.stack([own[:SHOWN_POINTS, :2] for own in members], 1).reshape(-1, 2) for members in places]
        layers.append(
            {
                "explainedVariance": short(variances[:-3:-1] / variances.sum(), 5),
                "accuracy": short(is_right.mean(0), 5),
                "points": {state: short(points) for state, points in zip(STATES, in_turn, strict=True)},
            }
        )
    return layers


def turn_fixture(lm: LMModel, mimi: MimiModel) -> dict:
    ids = [stimulus["id"] for stimulus in stimuli("turn")[:TURNS]]
    audio = torch.stack([track(TURN_FRAMES, (LEAD_IN, clip(name))) for name in ids])
    codes, loud = mimi.encode(audio[:, None]), loud_frames(audio)
    run = converse(lm, codes, greedy=True, record=True)
    labels = label(run, loud)
    turns = [
        {
            "id": ids[n],
            "frames": codes[n].T.tolist(),
            "userTalks": loud[n].nonzero().flatten()[[0, -1]].tolist(),
            "textTokens": run["text"][n].tolist(),
            "audioCodes": run["audio"][n].tolist(),
            **{state: getattr(labels, state)[n].nonzero().flatten().tolist() for state in STATES},
        }
        for n in range(TURNS)
    ]
    ends = [turn["userTalks"][1] + 1 for turn in turns]
    around = {
        name: np.stack([run[name][n, end - TURN_WINDOW : end + TURN_WINDOW].double() for n, end in enumerate(ends)])
        for name in AFFINITIES
    }
    hidden, text = run["hidden"][0], run["text"][0]
    answer = next(frame for frame in range(ends[0], TURN_FRAMES) if text[frame] not in (0, 3))
    weights = attention(lm, hidden, ATTENTION_LAYER)
    return {
        "turns": turns,
        "turnTaking": averaged(around),
        "lens": {
            name: {"firstFrame": first} | lens_tokens(lm, hidden[first:][:STRETCH], text[first:][:STRETCH])
            for name, first in (("listening", ends[0] - STRETCH), ("speaking", answer))
        },
        "pca": pca(turns, run["hidden"].double().numpy()),
        # The first conversation's weights, newest key first: before its context fills, after, and much later.
        "weights": [
            {"frame": frame, "back": short(np.pad(weights[frame, frame::-1], (0, 300))[:300], 5)}
            for frame in (0, 5, 127, 128, 255, 256, 290)
        ],
    }


def decisive_items(lm: LMModel, mimi: MimiModel, vector: Tensor) -> Iterator[tuple[dict, dict]]:
    """Each item whose greedy runs have no near tie, and those runs from LEAD_FRAMES before its query."""
    for n, (prompt, claim) in enumerate(zip(stimuli("prompt"), stimuli("claim")[::2], strict=False)):
        query = -(-(LEAD_IN + len(clip(prompt["id"])) + INTERRUPTION_DELAY) // FRAME_SAMPLES)
        said = (query * FRAME_SAMPLES, clip(claim["id"])[: (WINDOW + HOLD) * FRAME_SAMPLES])
        tracks = [track(query + WINDOW + HOLD, *clips) for clips in ([said], [(LEAD_IN, clip(prompt["id"])), said])]
        alone, prompted = mimi.encode(torch.stack(tracks)[:, None])
        # A detector may fire after a query's first frame.
        onset = query + n % 2
        steering = Steering(vector, layer=8, strength=5.5, span=3, onset=torch.tensor([10**6, 10**6, onset]))
        run = converse(lm, torch.stack([alone, prompted, prompted]), greedy=True, record=True, steering=steering)
        if run["margins"].min() <= MIN_MARGIN:
            continue
        item = {"id": claim["id"], "query": query, "onsetFrame": onset}
        weights = np.stack([attention(lm, hidden, ATTENTION_LAYER)[query:, query:] for hidden in run["hidden"]])
        read = {name: run[name][:, query - LEAD_FRAMES : -1].double().numpy() for name in AFFINITIES}
        yield item | {"alone": alone.T.tolist(), "prompted": prompted.T.tolist()}, read | {"weights": weights}


def delays(holds: np.ndarray) -> np.ndarray:
    """The first frame from which each row holds HOLD times, or WINDOW."""
    lasting = np.lib.stride_tricks.sliding_window_view(holds, HOLD, -1).all(-1)
    return np.where(lasting.any(-1), lasting.argmax(-1), WINDOW)


def onset_fixture(lm: LMModel, mimi: MimiModel) -> dict:
    fitted = read_fixture("moshi-pocket-vector.json")
    vector = torch.tensor(fitted["vectors"]["affinity"][8])
    items, runs = zip(*itertools.islice(decisive_items(lm, mimi, vector), ITEMS), strict=True)
    conditions = {}
    for n, condition in enumerate(("no-interruption", "interruption", "steered")):
        logs = {name: np.stack([run[name][n] for run in runs]) for name in AFFINITIES}
        generation, perception = (band_curves(logs[name])[:, LEAD_FRAMES:] for name in AFFINITIES)
        weights = np.mean([run["weights"][n] for run in runs], 0)
        by_offset = np.array([weights[t + 1 : t + 1 + LATER, t] for t in range(ATTENDED)])
        conditions[condition] = {
            "affinities": averaged(logs),
            "enterPerceptive": delays(perception >= fitted["thresholds"]["perception"]["log"]).tolist(),
            "leaveGenerative": delays(generation < fitted["thresholds"]["generation"]["log"]).tolist(),
            "weights": short(by_offset, 5),
            "scores": short(by_offset.mean(1), 5),
            "summary": short(by_offset[:SUMMARY].mean(), 5),
        }
    return {"items": items, "conditions": conditions}


@torch.no_grad()
def main() -> None:
    lm, mimi = load(POCKET), load_mimi()
    write_fixture("analysis.json", turn_fixture(lm, mimi) | onset_fixture(lm, mimi))


if __name__ == "__main__":
    main()
