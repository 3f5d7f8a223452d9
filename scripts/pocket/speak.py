"""Step 1: speak every sentence into WORK/clips, with the time of each word. Clips that exist are kept."""

import functools
import json
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper.phonemize_espeak import EspeakPhonemizer

from ..oracles.stimuli import RATE
from .texts import GROUPS, KOKORO_VOICES, PIPER_VOICES, lines
from .work import step_parser

PIPER_REPO, PIPER_RATE, PIPER_HOP = "rhasspy/piper-voices", 22050, 256
KOKORO_REPO, KOKORO_DURATIONS_PER_SECOND = "onnx-community/Kokoro-82M-v1.0-ONNX", 40
KOKORO_LEAD_SECONDS = 0.075  # Its audio runs ahead of its durations.


class Speech(NamedTuple):
    audio: np.ndarray
    phonemes: list[str]
    start_seconds: np.ndarray


@functools.cache
def session(repo: str, name: str, durations_node: str) -> onnxruntime.InferenceSession:
    """A session that also returns each phoneme's duration."""
    model = onnx.load(hf_hub_download(repo, name))
    model.graph.output.append(onnx.ValueInfoProto(name=durations_node))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


@functools.cache
def hub_json(repo: str, name: str) -> dict:
    return json.loads(Path(hf_hub_download(repo, name)).read_text())


def piper(phonemes: list[str], voice: str, rng: random.Random) -> Speech:
    name = f"en/en_US/{voice}/medium/en_US-{voice}-medium.onnx"
    table = hub_json(PIPER_REPO, name + ".json")["phoneme_id_map"]
    phonemes = [phoneme for phoneme in phonemes if phoneme in table]
    ids = [1, 0, *(token for phoneme in phonemes for token in (table[phoneme][0], 0)), 2]
    inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": np.float32([0.667, rng.uniform(0.75, 1.0), 0.8])}
    audio, durations = session(PIPER_REPO, name, "/Ceil_output_0").run(None, inputs)
    starts = np.cumsum(durations.ravel())[1::2] * PIPER_HOP / PIPER_RATE
    return Speech(soxr.resample(audio.ravel(), PIPER_RATE, RATE), phonemes, starts)


def kokoro(phonemes: list[str], voice: str, rng: random.Random, voices: Path) -> Speech:
    table = hub_json(KOKORO_REPO, "tokenizer.json")["model"]["vocab"]
    phonemes = [phoneme for phoneme in phonemes if phoneme in table]
    inputs = {
        "input_ids": [[0, *(table[phoneme] for phoneme in phonemes), 0]],
        "style": np.fromfile(voices / f"{voice}.bin", np.float32).reshape(-1, 1, 256)[len(phonemes)],
        "speed": np.float32([rng.uniform(1.0, 1.2) if voice in KOKORO_VOICES else 1]),
    }
    audio, durations = session(KOKORO_REPO, "onnx/model.onnx", "/encoder/Clip_output_0").run(None, inputs)
    starts = np.cumsum(durations.ravel())[:-1] / KOKORO_DURATIONS_PER_SECOND - KOKORO_LEAD_SECONDS
    return Speech(audio.ravel(), phonemes, starts)


def trim(speech: Speech, word_count: int) -> tuple[np.ndarray, dict]:
    """The audio without its silent ends, and the second at which each word then starts."""
    audio, phonemes, starts = speech
    loud = np.flatnonzero(np.abs(audio) > 0.02 * np.abs(audio).max())
    first, last = max(loud[0] - 240, 0), loud[-1] + 480
    marks = [0] + [n + 1 for n, phoneme in enumerate(phonemes[:-1]) if phoneme == " "]
    # eSpeak joins some words, so ours are spread over its own.
    times = np.interp(np.linspace(0, len(marks) - 1, word_count), range(len(marks)), starts[marks]) - first / RATE
    second_word = float(starts[marks[min(1, len(marks) - 1)]] - first / RATE)
    return audio[first:last], {"times": np.maximum(times, 0).round(3).tolist(), "secondWord": second_word}


def main() -> None:
    parser = step_parser(__doc__, sharded=True)
    parser.add_argument("voices", type=Path, help="the voices folder of the npm package kokoro-js")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    args, espeak = parser.parse_args(), EspeakPhonemizer()
    (args.work / "clips").mkdir(parents=True, exist_ok=True)
    for group in args.groups:
        for n, line in enumerate(lines(group)):
            path = args.work / "clips" / f"{group}-{n:04}.json"
            if n % args.shards != args.shard or path.exists():
                continue
            text, voice, rng = line["text"], line["voice"], random.Random(n)
            phonemes = [phoneme for sentence in espeak.phonemize("en-us", text) for phoneme in [*sentence, " "]][:-1]
            speech = piper(phonemes, voice, rng) if voice in PIPER_VOICES else kokoro(phonemes, voice, rng, args.voices)
            audio, timing = trim(speech, len(text.split()))
            soundfile.write(path.with_suffix(".flac"), audio * (0.7 / np.abs(audio).max()), RATE)
            path.write_text(json.dumps(line | timing))


if __name__ == "__main__":
    main()
