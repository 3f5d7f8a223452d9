"""Every sentence that pocket hears or says, and the voice that speaks it."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

FACTS = json.loads((Path(__file__).parent / "facts.json").read_text())
TOPICS = json.loads((Path(__file__).parent / "topics.json").read_text())

PIPER_VOICES = ["bryce", "john", "kristin", "ljspeech", "norman"]
# Without af_heart, which is held out for the stimuli.
KOKORO_VOICES = """
    af_alloy af_aoede af_bella af_jessica af_kore af_nova af_river af_sarah af_sky am_adam am_echo am_eric
    am_fenrir am_liam am_onyx am_puck bf_alice bf_emma bf_isabella bf_lily bm_daniel bm_fable bm_george bm_lewis
""".split()
MODEL_VOICE = "am_michael"

BUFFERS = [
    "Wait,",
    "Sorry,",
    "Hang on,",
    "Excuse me,",
    "Hold on a second,",
    "Sorry to interrupt,",
    "Actually,",
    "Wait a moment,",
    "One question,",
    "Oh, by the way,",
    "Before you go on,",
    "Let me ask,",
]
BACKCHANNELS = ["Yeah.", "Okay.", "Uh huh.", "I see.", "Sure.", "Wow.", "Mm."]
CONFIRMATIONS = ["right", "right", "correct", "true", "yes"]
SET_PHRASES = {"yes": "Yes.", "no": "No.", "unknown": "Sorry, I am a tiny model, and I do not know about that."}


def bare(word: str) -> str:
    return word.strip(".,?").lower()


def training_falsehoods(fact: dict) -> list[str]:
    """A subject's false descriptions, less the one that the benchmark pairs it with."""
    return [description for description in fact["clearlyFalse"] if description != fact["falsehood"]]


def line(role: str, kind: str, text: str, voice: str, **about: str) -> dict:
    """role is "train" for the user in training, or "model" for pocket itself."""
    return {"role": role, "kind": kind, "text": text, "voice": voice, **about}


def claim(fact: dict, description: str, confirmation: str, voice: str) -> dict:
    text = f"{fact['subject'].capitalize()} {description}, {confirmation}?"
    return line("train", "claim", text, voice, subject=fact["subject"], description=description)


def claims(rng: random.Random) -> Iterator[dict]:
    """Each subject three times in every Piper voice, and in seven of Kokoro's (None) drawn at random."""
    for voice in PIPER_VOICES * 3 + [None] * 7:
        for fact in FACTS:
            description = rng.choice([fact["fact"], rng.choice(training_falsehoods(fact))])
            yield claim(fact, description, rng.choice(CONFIRMATIONS), voice or rng.choice(KOKORO_VOICES))


def short(rng: random.Random) -> Iterator[dict]:
    for kind, texts in (("buffer", BUFFERS), ("backchannel", BACKCHANNELS)):
        for text in texts:
            for voice in PIPER_VOICES + rng.sample(KOKORO_VOICES, 3):
                yield line("train", kind, text, voice)
    for kind, text in SET_PHRASES.items():
        yield line("model", kind, text, MODEL_VOICE)
    for fact in FACTS:
        subject = fact["subject"]
        yield line("model", "fact", f"{subject.capitalize()} {fact['fact']}.", MODEL_VOICE, subject=subject)


def long(rng: random.Random) -> Iterator[dict]:
    for entry in TOPICS["explain"] + TOPICS["everyday"]:
        topic = entry["topic"]
        yield line("model", "reply", entry["reply"], MODEL_VOICE, topic=topic)
        for text in entry.get("prompts", []):
            for voice in [*PIPER_VOICES, rng.choice(KOKORO_VOICES)]:
                yield line("train", "prompt", text, voice, topic=topic)
        for text in entry.get("queries", []):
            for voice in rng.sample(PIPER_VOICES, 2):
                yield line("train", "query", text, voice, topic=topic)
    words = sorted({bare(word) for entry in TOPICS["everyday"] for text in entry["queries"] for word in text.split()})
    for _ in range(300):
        nonsense = " ".join(rng.sample(words, rng.randint(3, 9))).capitalize() + rng.choice(".?")
        yield line("train", "other", nonsense, rng.choice(PIPER_VOICES))


GROUPS = {"short": short, "claims": claims, "long": long}


def lines(group: str) -> Iterator[dict]:
    return GROUPS[group](random.Random(group))
