"""Writes personaplex.json and a voice: greedy runs of a tiny random model on NVIDIA's runtime. Needs mimi.json."""

import argparse
import dataclasses
import gzip
import io
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import sentencepiece
import torch
from torch import Tensor, nn

from .files import FIXTURES, POCKET, read_fixture, rounded, write_fixture
from .layout import CODEBOOKS, SILENCE, Sizes
from .method import MIN_MARGIN, Steering, log_affinities, probed
from .random_weights import random_steering_vector, write_random_checkpoint
from .stimuli import FRAME_SAMPLES, RATE

# Head sizes, context and rotary base are the real model's, because its files do not state them.
SIZES = Sizes(
    width=256,
    layers=3,
    heads=2,
    gated_width=704,
    depth_width=128,
    depth_layers=2,
    depth_heads=2,
    depth_gated_width=352,
    depth_steps=16,
    text_card=1024,
    context=3000,
)
SHORT_CONTEXT = 24
VOICE = FIXTURES / "personaplex-voice.pt"
VOICE_FRAMES, USER_FRAMES = slice(100, 115), slice(0, 20)
TEXT_PROMPT = "You live in the ocean."
FIRST_USER_STREAM = 1 + CODEBOOKS


def load(folder: Path, sizes: Sizes, dtype: torch.dtype) -> nn.Module:
    from moshi.models import loaders

    loaders._lm_kwargs.update(sizes.config())
    lm = loaders.get_moshi_lm(folder / "model.safetensors", dtype=dtype)
    assert lm.state_dict().keys() == sizes.shapes().keys(), "their loader ignores tensors that it does not know"
    return lm


def warmed_up_generator(lm: nn.Module, *, save_voice: bool = False) -> nn.Module:
    """A generator as offline.py has it just before the prompts."""
    from moshi.models import LMGen

    generator = LMGen(
        lm,
        device="cpu",
        use_sampling=False,
        audio_silence_frame_cnt=6,
        sample_rate=RATE,
        save_voice_prompt_embeddings=save_voice,
    )
    generator.streaming_forever(1)
    for _ in range(4):
        generator.step(torch.tensor(SILENCE).view(1, -1, 1))
    generator.reset_streaming()
    return generator


def give_voice_codes(generator: nn.Module, codes: Tensor) -> SimpleNamespace:
    """Sets a voice as audio, and returns a stand-in for Mimi that encodes it as codes [frame, 8]."""
    generator.voice_prompt_audio = np.zeros((1, len(codes) * FRAME_SAMPLES), np.float32)
    frames = iter(codes)
    return SimpleNamespace(parameters=lambda: iter([codes]), encode=lambda _audio: next(frames).view(1, -1, 1))


def save_voice(folder: Path, codes: Tensor) -> None:
    """Through their own code and in bfloat16, like the published voices."""
    generator = warmed_up_generator(load(folder, SIZES, torch.bfloat16), save_voice=True)
    generator.voice_prompt = str(VOICE)
    generator._step_voice_prompt(give_voice_codes(generator, codes))


def save_voice_archive() -> None:
    content, member = VOICE.read_bytes(), tarfile.TarInfo("voices/NATF0.pt")
    member.size = len(content)
    with gzip.GzipFile(FIXTURES / "voices.tgz", "wb", mtime=0) as file, tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))


@contextmanager
def recorded_inputs(lm: nn.Module) -> Iterator[list[list[int] | None]]:
    """The 17 tokens that each pass reads, or None where it is given an embedding."""
    passes, embedded, embed_codes = [], [], lm.embed_codes

    def embed(tokens: Tensor) -> Tensor:
        embedded.append(tokens.flatten().tolist())
        return embed_codes(tokens)

    lm.embed_codes = embed
    with lm.transformer.register_forward_pre_hook(lambda *_: passes.append(embedded.pop() if embedded else None)):
        yield passes
    del lm.embed_codes


def live_calls(lm: nn.Module, generator: nn.Module, user: Tensor, steering: Steering | None) -> tuple[list, float]:
    """Streams user codes [frame, 8]. Gives each call's record, and the smallest margin of a choice that was used."""
    calls, margins, state = [], [], generator._streaming_state
    with probed(lm) as probe:
        for call, codes in enumerate(user):
            frame = call - 1  # A call's pass reads what the previous call was handed.
            probe.additions = steering.additions(frame) if steering else {}
            returned = generator.step(codes.view(1, -1, 1))
            column = (state.offset - 1) % state.cache.shape[2]
            written, forced = state.cache[:, :, column], state.provided[:, :FIRST_USER_STREAM, column]
            assert written[0, FIRST_USER_STREAM] == codes[0], "the next pass reads this call's codebook 0"
            margins.append(probe.margins()[~forced].min().item())
            generation, perception = log_affinities(lm, probe.hidden(), written[:, 0], written[:, 1], codes[:1])
            calls.append(
                {
                    "userCodes": codes.tolist(),
                    "textToken": written[0, 0].item(),
                    "audioCodes": written[0, 1:FIRST_USER_STREAM].tolist(),
                    "returned": returned.flatten().tolist(),
                    "steering": rounded(steering.scale(frame)[0]) if steering else 0,
                    "logGeneration": rounded(generation[0]),
                    "logPerception": rounded(perception[0]),
                }
            )
    return calls, min(margins)


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    voice: str = "pt"
    text_prompt: str = TEXT_PROMPT
    context: int = SIZES.context
    steering: Steering | None = None


def run_case(folder: Path, case: Case, voice_codes: Tensor, user: Tensor) -> dict:
    from moshi.offline import wrap_with_system_tags

    lm = load(folder, dataclasses.replace(SIZES, context=case.context), torch.float32)
    generator, mimi = warmed_up_generator(lm), None
    if case.voice == "pt":
        generator.load_voice_prompt_embeddings(str(VOICE))
        generator.voice_prompt_embeddings = generator.voice_prompt_embeddings.float()
    else:
        mimi = give_voice_codes(generator, voice_codes)
    # offline.py sets None for an empty prompt, and then fails on it. No tokens is what it means.
    tokenizer = sentencepiece.SentencePieceProcessor(str(POCKET / "tokenizer.model"))
    generator.text_prompt_tokens = tokenizer.encode(wrap_with_system_tags(case.text_prompt)) if case.text_prompt else []
    with recorded_inputs(lm) as inputs:
        generator.step_system_prompts(mimi)
        prompt_passes = len(inputs)
        calls, margin = live_calls(lm, generator, user, case.steering)
    return {
        "name": case.name,
        "voice": case.voice,
        "textPrompt": case.text_prompt,
        "textPromptTokens": generator.text_prompt_tokens,
        "context": case.context,
        "window": case.context - 1,  # Their ring hides its oldest slot once it is full.
        "steering": case.steering and case.steering.to_json(),
        "minMargin": round(margin, 5),
        "promptPasses": prompt_passes,
        "calls": calls,
        "inputs": inputs,
    }


def fixture(folder: Path, seed: int) -> dict | None:
    """None if some greedy choice is a near tie."""
    codes = torch.tensor(read_fixture("mimi.json")["codes"])
    write_random_checkpoint(folder, SIZES, seed)
    save_voice(folder, codes[VOICE_FRAMES])
    steering = Steering(random_steering_vector(SIZES, seed), layer=1, strength=2.5, span=3, onset=6)
    runs = []
    for case in (
        Case("pt-voice"),
        Case("audio-voice", voice="codes"),
        Case("no-text-prompt", text_prompt=""),
        Case("steered", steering=steering),
        Case("short-context", context=SHORT_CONTEXT),
    ):
        runs.append(run_case(folder, case, codes[VOICE_FRAMES], codes[USER_FRAMES]))
        if runs[-1]["minMargin"] <= MIN_MARGIN:
            return None
    saved = torch.load(VOICE)
    voice = {
        "file": VOICE.name,
        "codes": codes[VOICE_FRAMES].tolist(),
        "embeddingsShape": list(saved["embeddings"].shape),
        "cache": saved["cache"][0].tolist(),
    }
    return {"seed": seed, "sizes": SIZES.to_json(), "config": SIZES.config(), "voice": voice, "cases": runs}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of github.com/NVIDIA/personaplex")
    package = parser.parse_args().checkout / "moshi"
    if not (package / "moshi/offline.py").exists():
        parser.error(f"{package} does not hold PersonaPlex's moshi package")
    # Their package is also called moshi, so it must come first on the path, and be imported only after this.
    sys.path.insert(0, str(package))
    with tempfile.TemporaryDirectory() as folder:
        write_fixture("personaplex.json", next(filter(None, (fixture(Path(folder), seed) for seed in range(1, 100)))))
    save_voice_archive()


if __name__ == "__main__":
    main()
