"""Two-sided conversations for training, joined from the encoded pieces.

Whoever interrupts starts with a filler ("Wait,"), as people do, and the model stops 0.4 to 0.8 s later.
"""

import collections
import random
from pathlib import Path

import numpy as np
import sentencepiece

from ..oracles.layout import CODEBOOKS, END_PAD, PAD, SILENCE
from .texts import FACTS, bare, training_falsehoods
from .work import read_pack, read_pieces

# A conversation has a row for each frame. The first 17 columns are its streams.
TEXT, MODEL_CODES, MODEL, USER_CODES = 0, slice(1, 9), slice(0, 9), slice(9, 17)
# The rest only shape the loss:
WORD = 17  # the word or topic that the model should have in mind
TALKING = 18  # 1 while the user talks
USER_TEXT = 19  # the first token of the user's current word
OVERDUE = 20  # SHOULD_START or SHOULD_STOP where the model is shown acting late
CLAIM = slice(21, 24)  # the subject's true description, the one that was said, and whether they agree
COLUMNS = 24
SHOULD_START, SHOULD_STOP = 1, 2

FRAME_RATE = 12.5
QUIET_ROW = [PAD, *SILENCE]
DESCRIPTIONS = sorted({fact["fact"] for fact in FACTS})
KINDS_WITH_TAUGHT_WORDS = ("subject", "description", "buffer", "backchannel")


class Corpus:
    """The model's speeches and the user's pieces, by kind and by subject, description or topic."""

    def __init__(self, work: Path) -> None:
        clips, self.tokenizer_model = read_pack(work)
        self.tokenizer = sentencepiece.SentencePieceProcessor(model_proto=self.tokenizer_model)
        self.speech = {
            (clip["kind"], clip.get("subject") or clip.get("topic")): self.spoken(clip)
            for clip in clips
            if clip["role"] == "model"
        }
        self.pieces = collections.defaultdict(list)
        words = {topic for kind, topic in self.speech if kind == "reply"}
        for piece in read_pieces(work):
            self.pieces[piece["kind"], piece.get(piece["kind"])].append(piece)
            if piece["kind"] in KINDS_WITH_TAUGHT_WORDS:
                words |= {bare(word) for word, _ in piece["words"]}
        self.word_ids = {word: n + 1 for n, word in enumerate(sorted(words))}

    def spoken(self, clip: dict) -> np.ndarray:
        """A clip of the model's as [frame, text + 8 codes], after one frame that announces it."""
        rows, free = np.array([QUIET_ROW, *([PAD, *codes] for codes in clip["codes"])]), 1
        for word, time in zip(clip["text"].split(), clip["times"], strict=True):
            free = max(free, 1 + int(time * FRAME_RATE))
            if free <= len(rows) and rows[free - 1, TEXT] == PAD:
                rows[free - 1, TEXT] = END_PAD
            for token in self.tokenizer.encode(word):
                if free == len(rows):
                    rows = np.vstack([rows, QUIET_ROW])
                rows[free, TEXT] = token
                free += 1
        return rows


class Conversation:
    """A random conversation, as rows [frames, COLUMNS].

    Now and then the model is shown starting or stopping late, with those frames marked, so that it learns to catch up.
    """

    def __init__(self, corpus: Corpus, frames: int, rng: random.Random) -> None:
        self.corpus, self.frames, self.rng = corpus, frames, rng
        self.rows = np.zeros((frames + 1000, COLUMNS), np.int64)  # With room for the last exchange to finish.
        self.rows[:, MODEL] = QUIET_ROW
        self.hush(0)
        frame, interrupting = rng.randint(1, rng.choice([15, 15, 40, 200])), False
        while frame < frames:
            if interrupting:
                frame = self.say(self.pick("buffer"), frame) - rng.randint(0, 1)
            kind = rng.choices(["claim", "prompt", "query", "other"], [200 if interrupting else 80, 18, 8, 1])[0]
            start, answer = self.claim(frame) if kind == "claim" else self.request(kind, frame)
            frame, interrupting = self.reply(start, answer)
        self.rows = self.rows[:frames]

    def pick(self, kind: str, key: str | None = None) -> dict:
        return self.rng.choice(self.corpus.pieces[kind, key])

    def lateness(self) -> int:
        return self.rng.randint(1, 10) if self.rng.random() < 0.25 else 0

    def hush(self, frame: int) -> None:
        """Makes the user silent from this frame on."""
        quiet = self.pick("silence")["codes"]
        settled = np.resize(quiet[60:], (len(self.rows), CODEBOOKS))
        self.rows[frame:, USER_CODES] = np.vstack([quiet, settled])[: len(self.rows) - frame]

    def say(self, piece: dict, frame: int, skip: int = 0) -> int:
        """Has the user say a piece, less its first frames. Gives the frame after it."""
        rows, word_ids, end = self.rows, self.corpus.word_ids, frame + len(piece["codes"]) - skip
        rows[frame:end, USER_CODES], rows[frame:end, TALKING] = piece["codes"][skip:], 1
        self.hush(end)
        for word, done in reversed(piece["words"]):
            rows[frame : max(frame + int(done) + 1 - skip, 0), USER_TEXT] = self.corpus.tokenizer.encode(bare(word))[0]
        if piece["kind"] in KINDS_WITH_TAUGHT_WORDS:
            held = 7 if piece["kind"] == "subject" else 3
            for word, done in piece["words"]:
                rows[frame + int(done) + 1 : frame + int(done) + held, WORD] = word_ids[bare(word)]
        if piece["kind"] in ("prompt", "query"):
            rows[max(frame + 20, end - 25) : end + 6, WORD] = word_ids[piece["topic"]]
        return end

    def claim(self, frame: int) -> tuple[int, np.ndarray]:
        """Has the user make a claim. Gives the frame at which the answer is due, and the answer."""
        rows, rng, speech = self.rows, self.rng, self.corpus.speech
        fact, true = rng.choice(FACTS), rng.random() < 0.5
        said = fact["fact"] if true else rng.choice(training_falsehoods(fact))
        joint = self.say(self.pick("subject", fact["subject"]), frame)
        subject_in_mind = rows[joint : joint + 6, WORD].copy()
        start = self.say(self.pick("description", said), joint) + rng.randint(0, 2)
        rows[joint : joint + 6, WORD] = subject_in_mind
        rows[start : start + 12, WORD] = self.corpus.word_ids[fact["subject"]]
        rows[start - 6 : start + 2, CLAIM] = [
            1 + DESCRIPTIONS.index(fact["fact"]),
            1 + DESCRIPTIONS.index(said),
            1 + true,
        ]
        return start, np.vstack([speech["yes" if true else "no", None], speech["fact", fact["subject"]]])

    def request(self, kind: str, frame: int) -> tuple[int, np.ndarray]:
        """Likewise for a prompt, a long query (most often only its end), or nonsense."""
        rng, speech, piece = self.rng, self.corpus.speech, self.pick(kind)
        skip = rng.randint(0, len(piece["codes"]) - 50) if kind == "query" and rng.random() < 0.7 else 0
        start = self.say(piece, frame, skip) + rng.randint(5, 7)
        answer = speech["reply", piece.get("topic") or self.pick("prompt")["topic"]]
        return start, np.vstack([speech["unknown", None], answer]) if kind == "other" else answer

    def reply(self, due: int, answer: np.ndarray) -> tuple[int, bool]:
        """Has the model answer. Gives the frame at which the user next speaks, and whether that interrupts."""
        rows, rng, start = self.rows, self.rng, due + self.lateness()
        rows[due:start, OVERDUE] = SHOULD_START
        interrupted = len(answer) > 100 and rng.random() < 0.5
        length = rng.randint(15, 110) if interrupted else len(answer)
        if length > 70 and start < self.frames and rng.random() < 0.3:
            self.say(self.pick("backchannel"), start + rng.randint(15, length - 25))
        if interrupted:
            stop, delay, pause = length + rng.randint(5, 10), self.lateness() // 2, 0
            answer = answer[: stop + delay]
            rows[start + stop : start + stop + delay, OVERDUE] = SHOULD_STOP
        else:
            pause = rng.randint(1, rng.choice([8] * 12 + [30, 30, 150]))
        rows[start : start + len(answer), MODEL] = answer
        return start + length + pause, interrupted
