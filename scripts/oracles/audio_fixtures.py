"""Writes test/fixtures/audio: a short signal in many formats, and what other programs read from each.

Needs ffmpeg, numpy, soundfile and pyloudnorm. Run from the repository root.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyloudnorm
import soundfile

OUT = Path("test/fixtures/audio")
STRIDE = 37


def chirps(rate: int, channels: int, seconds: float) -> np.ndarray:
    """Sweeps, so that a shift of one sample shows, and a different one in each channel."""
    t = np.arange(int(rate * seconds) + 7) / rate
    return np.stack([0.6 * np.sin(2 * np.pi * (200 + 90 * c + 1500 * t) * t) for c in range(channels)], 1)


def with_libsndfile(name: str, rate: int, channels: int, seconds: float, **options: str) -> None:
    soundfile.write(OUT / name, chirps(rate, channels, seconds), rate, **options)


def with_ffmpeg(name: str, rate: int, channels: int, seconds: float, options: str, piped: bool = False) -> None:
    command = f"ffmpeg -v error -y -f f64le -ar {rate} -ac {channels} -i - {options}".split()
    signal = chirps(rate, channels, seconds).tobytes()
    output = subprocess.run([*command, "-" if piped else OUT / name], input=signal, stdout=subprocess.PIPE, check=True)
    if piped:
        (OUT / name).write_bytes(output.stdout)


def describe(path: Path) -> dict:
    info = soundfile.info(path)
    if path.name == "piped.flac":  # libsndfile cannot read a FLAC stream of unknown length
        raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "f32le", "-"])
        samples = np.frombuffer(raw, "<f4").astype(float)
    else:
        samples = soundfile.read(path, always_2d=True)[0].mean(1)
    stride = max(STRIDE, len(samples) // 40)
    values = samples[::stride].round(8).tolist()
    return {"sampleRate": info.samplerate, "length": len(samples), "stride": stride, "values": values}


for subtype in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]:
    with_libsndfile(f"{subtype.lower()}.wav", 8000, 2, 0.03, subtype=subtype)
with_libsndfile("extensible.wav", 11025, 3, 0.03, format="WAVEX", subtype="PCM_24")
with_libsndfile("rf64.wav", 8000, 1, 0.03, format="RF64")
with_ffmpeg("piped.wav", 8000, 1, 0.03, "-f wav", piped=True)
with_libsndfile("stereo.flac", 22050, 2, 0.3)
with_libsndfile("deep.flac", 8000, 1, 0.1, subtype="PCM_24")
with_ffmpeg("piped.flac", 8000, 1, 0.3, "-sample_fmt s16 -f flac", piped=True)
with_ffmpeg("stereo.mp3", 44100, 2, 0.3, "-b:a 96k")
with_ffmpeg("mono.mp3", 16000, 1, 0.5, "-q:a 5")
with_libsndfile("vorbis.ogg", 22050, 2, 0.4)
with_ffmpeg("stereo.opus", 48000, 2, 0.3, "-b:a 48k -page_duration 100000")
with_ffmpeg("surround.opus", 48000, 6, 0.1, "-b:a 128k")
with_libsndfile("mono.opus", 24000, 1, 0.4, format="OGG", subtype="OPUS")

files = [path for path in sorted(OUT.iterdir()) if path.suffix != ".json"]
stimuli = [Path("assets/stimuli/audio") / name for name in ["turn-01.opus", "whales-true.opus"]]
speech, rate = soundfile.read(stimuli[0])
cuts = [(rate, len(speech)), (rate, 30000), (rate, 25200), (16000, 50001), (44100, 100000)]
expected = {
    "decoded": {path.as_posix(): describe(path) for path in files + stimuli},
    "loudness": [
        {"sampleRate": r, "length": n, "lufs": pyloudnorm.Meter(r).integrated_loudness(speech[:n])} for r, n in cuts
    ],
}
(OUT / "expected.json").write_text(json.dumps(expected) + "\n")
