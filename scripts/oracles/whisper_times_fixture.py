"""Writes whisper-times.json: when each word of speech-16k.wav starts, by transformers' alignment."""

import numpy as np
import soundfile
import torch
from transformers import GenerationMixin, WhisperForConditionalGeneration, WhisperProcessor

from .files import FIXTURES, rounded, write_fixture
from .whisper_fixture import MODELS, PROMPT, WHISPER_RATE

HOP_SAMPLES = 160


@torch.no_grad()
def align(name: str, audio: np.ndarray) -> dict:
    processor = WhisperProcessor.from_pretrained(name)
    model = WhisperForConditionalGeneration.from_pretrained(name, attn_implementation="eager")
    mel = processor(audio, sampling_rate=WHISPER_RATE, return_tensors="pt").input_features
    output = GenerationMixin.generate(
        model,
        encoder_outputs=model.get_encoder()(mel),
        decoder_input_ids=torch.tensor([processor.tokenizer.convert_tokens_to_ids(PROMPT)]),
        return_dict_in_generate=True,
        output_attentions=True,
    )
    # Like OpenAI's code, keep the prompt's last pass, which chooses the first token. Each time is then a token's start.
    skipped = len(PROMPT) - 1
    times = model._extract_token_timestamps(
        output, model.generation_config.alignment_heads, num_frames=len(audio) // HOP_SAMPLES, num_input_ids=skipped
    )[0, skipped:]
    tokens = [processor.decode([token]) for token in output.sequences[0, len(PROMPT) : -1]]
    starts = [n for n, token in enumerate(tokens) if token.startswith(" ")]
    return {
        "model": name,
        "words": "".join(tokens).split(),
        "starts": rounded(times[starts], 2),
        "end": rounded(times[len(tokens)], 2),
    }


def main() -> None:
    path = FIXTURES / "speech-16k.wav"
    audio = soundfile.read(path, dtype="float32")[0]
    write_fixture("whisper-times.json", {"input": path.name, "models": [align(name, audio) for name in MODELS]})


if __name__ == "__main__":
    main()
