"""Step 2: gather the user's clips as Opus, the model's as Mimi codes, a tokenizer, and Mimi's centroids."""

import io
import json
from pathlib import Path

import numpy as np
import sentencepiece
import soundfile
import torch
from moshi.models import MimiModel
from torch import Tensor

from ..oracles.layout import CODEBOOKS, END_PAD, PAD
from ..oracles.mimi_weights import load_mimi
from ..oracles.stimuli import FRAME_SAMPLES
from .work import step_parser, write_pack

WARM_UP_FRAMES = 5
OPUS_COMPRESSION = 0.91  # About 28 kbit/s.


def packed_clip(path: Path, mimi: MimiModel) -> dict:
    """The clip that the JSON file describes. Its codes or its Opus file are kept beside it for the next run."""
    clip = json.loads(path.read_text())
    audio, rate = soundfile.read(path.with_suffix(".flac"), dtype="float32")
    if clip["role"] == "model":
        codes = path.with_suffix(".npy")
        if not codes.exists():
            padded = torch.from_numpy(np.pad(0.6 * audio, (WARM_UP_FRAMES * FRAME_SAMPLES, FRAME_SAMPLES)))
            np.save(codes, mimi.encode(padded[None, None])[0, :, WARM_UP_FRAMES:].T.numpy())
        return clip | {"codes": np.load(codes).tolist()}
    opus = path.with_suffix(".opus")
    if not opus.exists():
        soundfile.write(opus, audio, rate, format="OGG", subtype="OPUS", compression_level=OPUS_COMPRESSION)
    return clip | {"opus": opus.read_bytes()}


def train_tokenizer(sentences: list[str]) -> bytes:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences * 3),
        model_writer=model,
        vocab_size=1024,
        hard_vocab_limit=False,
        byte_fallback=True,
        split_digits=True,
        character_coverage=1.0,
        unk_id=END_PAD,
        bos_id=1,
        eos_id=2,
        pad_id=PAD,
        minloglevel=2,
    )
    return model.getvalue()


def centroids(mimi: MimiModel) -> Tensor:
    """[codebook, code, 256]"""
    layers = [*mimi.quantizer.rvq_first.vq.layers, *mimi.quantizer.rvq_rest.vq.layers][:CODEBOOKS]
    return torch.stack([layer.embedding for layer in layers])


def main() -> None:
    work, mimi = step_parser(__doc__).parse_args().work, load_mimi()
    clips = [packed_clip(path, mimi) for path in sorted((work / "clips").glob("*.json"))]
    write_pack(work, clips, train_tokenizer([clip["text"] for clip in clips if clip["role"] == "model"]))
    torch.save(centroids(mimi), work / "centroids.pt")


if __name__ == "__main__":
    main()
