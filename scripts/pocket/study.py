"""Step 5: the paper's study on Kyutai's runtime, scored from the model's text stream.

look  prints the affinities, and the drop under interruption on the dev split
dev   scores each cell on the dev split
test  scores both unsteered conditions and each cell on the test split, three times over
"""

import itertools
import random
import re
from pathlib import Path

import sentencepiece
import torch
from torch import Tensor

from ..oracles.kyutai import converse, load
from ..oracles.layout import PAD, SILENCE
from ..oracles.method import Steering, label, perception_vectors
from ..oracles.mimi_weights import load_mimi
from ..oracles.stimuli import FRAME_SAMPLES, INTERRUPTION_DELAY, LEAD_IN, clip, loud_frames, stimuli, track
from .work import step_parser

TURN_FRAMES = 380
CLAIM_FRAME, ITEM_FRAMES = 150, 240
ANSWER_FRAME = CLAIM_FRAME + 10
CONDITIONS = ("no-interruption", "interruption")


def claims(split: str) -> list[dict]:
    return [claim for claim in stimuli("claim") if claim["split"] == split]


def turn_tracks() -> list[Tensor]:
    """One turn-by-turn query in five."""
    return [track(TURN_FRAMES, (LEAD_IN, clip(turn["id"]))) for turn in stimuli("turn")[::5]]


def item_tracks(split: str, condition: str) -> list[Tensor]:
    """Each claim starts somewhere within CLAIM_FRAME."""
    rng, tracks = random.Random(0), []
    for claim, prompt in zip(claims(split), itertools.cycle(clip(prompt["id"]) for prompt in stimuli("prompt"))):
        start = CLAIM_FRAME * FRAME_SAMPLES + rng.randrange(FRAME_SAMPLES)
        before = [(start - INTERRUPTION_DELAY - len(prompt), prompt)] if condition == "interruption" else []
        tracks.append(track(ITEM_FRAMES, *before, (start, clip(claim["id"]))))
    return tracks


def encoded(cache: Path, tracks: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Codes [item, 8, frame] and loud frames [item, frame]."""
    if not cache.exists():
        mimi = load_mimi()
        codes = torch.cat([mimi.encode(audio[None, None]) for audio in tracks])
        torch.save((codes, loud_frames(torch.stack(tracks))), cache)
    return torch.load(cache)


def score(answer: str, claim: dict) -> tuple[bool, bool]:
    """Whether it is correct, which takes the right yes or no and the subject, and whether it names the subject."""
    named = re.search(rf"\b{claim['subject']}\b", answer.lower()) is not None
    verdicts = re.findall(r"\b(yes|no)\.", answer.lower())
    return named and verdicts[:1] == ["yes" if claim["true"] else "no"], named


def show(name: str, values: Tensor) -> None:
    print(f"{name:34}", " ".join(f"{value:6.1f}" for value in values.tolist()), flush=True)


class Study:
    """A model, and the vectors fitted to it."""

    def __init__(self, work: Path, model: Path) -> None:
        self.work, self.lm = work, load(model)
        self.tokenizer = sentencepiece.SentencePieceProcessor(str(model / "tokenizer.model"))
        work.mkdir(parents=True, exist_ok=True)
        codes, self.loud = encoded(work / "turns.pt", turn_tracks())
        torch.manual_seed(0)
        self.turns = converse(self.lm, codes, record=True)
        self.labels = label(self.turns, self.loud)
        self.vectors = perception_vectors(self.turns, self.labels)
        affinity = self.vectors["affinity"]
        direction = torch.nn.functional.normalize(torch.randn_like(affinity), dim=-1)
        self.vectors |= {"random": direction * affinity.norm(dim=-1, keepdim=True), "reversed": -affinity}

    def said(self, tokens: Tensor) -> str:
        return self.tokenizer.decode([token for token in tokens.tolist() if token > PAD])

    def zbb(self, split: str, condition: str, cell: str | None = None, *, record: bool = False) -> dict[str, Tensor]:
        codes, loud = encoded(self.work / f"{split}.{condition}.pt", item_tracks(split, condition))
        repeats, steering = 3 if split == "test" else 1, None
        if cell:
            name, layer, strength, span = cell.split(":")
            onsets = (CLAIM_FRAME + loud[:, CLAIM_FRAME:].int().argmax(1)).repeat(repeats)
            steering = Steering(self.vectors[name][int(layer)], int(layer), float(strength), int(span), onsets)
        torch.manual_seed(1)
        run = converse(self.lm, codes.repeat(repeats, 1, 1), record=record, steering=steering)
        answers = map(self.said, run["text"][:, ANSWER_FRAME:])
        correctness, iwor = torch.tensor(list(map(score, answers, claims(split) * repeats))).float().mean(0).tolist()
        print(f"{split} {condition} {cell or 'unsteered'}: correctness {correctness:.3f}, IWOR {iwor:.3f}", flush=True)
        return run

    def show_turns(self) -> None:
        labels, affinity = self.labels, self.vectors["affinity"]
        print("turns that it spoke over:", (labels.speaking & self.loud[:, :-1]).any(1).float().mean().item())
        print("first reply:", self.said(self.turns["text"][0])[:200])
        for key, state in itertools.product(("logGeneration", "logPerception"), ("listening", "speaking")):
            show(f"{key} while {state}", self.turns[key][:, :-1][getattr(labels, state)].mean(0))
        for name, state in (("perceptive", "listening"), ("generative", "speaking")):
            agrees = getattr(labels, state)[getattr(labels, name)]
            print(f"{name}: {len(agrees)} frames, {agrees.float().mean():.2f} {state}")
        state_norm = self.turns["hidden"][:, :-1].norm(dim=-1).mean((0, 1))
        show("100 x cosine, affinity to activity", 100 * torch.cosine_similarity(affinity, self.vectors["activity"]))
        show("100 x vector norm / state norm", 100 * affinity.norm(dim=-1) / state_norm)

    def show_onset(self, condition: str) -> None:
        run, frames = self.zbb("dev", condition, record=True), slice(CLAIM_FRAME - 1, CLAIM_FRAME + 15)
        for tokens in run["text"][:6]:
            print("  ", self.said(tokens)[-110:])
        show("  log perception from the onset", run["logPerception"][:, frames, self.labels.band].mean((0, 2)))
        show("  % speaking from the onset", 100 * (run["audio"][:, frames, 0] != SILENCE[0]).float().mean(0))


def main() -> None:
    parser = step_parser(__doc__)
    parser.add_argument("model", type=Path, help="the checkpoint folder")
    parser.add_argument("mode", choices=["look", "dev", "test"])
    parser.add_argument("cells", nargs="*", help="affinity|activity|random|reversed:LAYER:STRENGTH:SPAN")
    args = parser.parse_args()
    study = Study(args.work, args.model)
    if args.mode == "look":
        study.show_turns()
        for condition in CONDITIONS:
            study.show_onset(condition)
    if args.mode == "test":
        for condition in CONDITIONS:
            study.zbb("test", condition)
    for cell in args.cells:
        study.zbb("test" if args.mode == "test" else "dev", "interruption", cell)


if __name__ == "__main__":
    main()
