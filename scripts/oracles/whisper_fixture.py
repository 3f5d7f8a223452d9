"""Writes speech-16k.wav and whisper.json: what transformers makes of it with Whisper tiny and base."""

import numpy as np
import soundfile
import torch
from scipy.signal import resample_poly
from torch import Tensor
from transformers import GenerationMixin, WhisperForConditionalGeneration, WhisperProcessor

from .files import FIXTURES, rounded, write_fixture
from .stimuli import RATE, clip

WHISPER_RATE = 16000
MODELS = ["openai/whisper-tiny", "openai/whisper-base"]
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def sample(matrix: Tensor, rows: Tensor, columns: Tensor) -> dict:
    """[row, column, value] for each pair."""
    values = rounded(matrix[rows, columns])
    return {"shape": list(matrix.shape), "samples": list(zip(rows.tolist(), columns.tolist(), values, strict=True))}


def times(length: int) -> Tensor:
    """Both ends of the 30 s window, many places in its first 5 s, where the speech is, and some in the padding."""
    return torch.cat([torch.arange(3), torch.linspace(3, length // 6, 300), torch.linspace(0, length - 1, 30)]).long()


@torch.no_grad()
def transcribe(name: str, audio: np.ndarray) -> dict:
    processor, model = WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name)
    mel = processor(audio, sampling_rate=WHISPER_RATE, return_tensors="pt").input_features
    encoded = model.get_encoder()(mel)
    hidden, prompt = encoded.last_hidden_state[0], processor.tokenizer.convert_tokens_to_ids(PROMPT)
    # Whisper's own generate() drops the end token and the raw logits, so it only checks the plain loop.
    output = GenerationMixin.generate(
        model,
        encoder_outputs=encoded,
        decoder_input_ids=torch.tensor([prompt]),
        return_dict_in_generate=True,
        output_scores=True,
        output_logits=True,
    )
    tokens, scores, logits = output.sequences[0, len(prompt) :], torch.cat(output.scores), torch.cat(output.logits)
    assert model.generate(mel, language="en", task="transcribe")[0].tolist() == tokens[:-1].tolist()
    steps, best = torch.arange(len(tokens)), scores.topk(2).values
    frames, positions = times(mel.shape[2]), times(len(hidden))
    return {
        "model": name,
        "logMel": sample(mel[0], torch.arange(len(frames)) * 37 % mel.shape[1], frames),
        "encoder": sample(hidden, positions, torch.arange(len(positions)) * 37 % hidden.shape[1]),
        "prompt": prompt,
        "tokens": tokens.tolist(),
        "logProbabilities": rounded(scores.log_softmax(-1)[steps, tokens]),
        "unsuppressedLogProbabilities": rounded(logits.log_softmax(-1)[steps, tokens]),
        "minMargin": rounded((best[:, 0] - best[:, 1]).min()),
        "text": processor.decode(tokens, skip_special_tokens=True),
    }


def main() -> None:
    path = FIXTURES / "speech-16k.wav"
    soundfile.write(path, resample_poly(clip("prompt-00"), WHISPER_RATE, RATE), WHISPER_RATE, subtype="PCM_16")
    audio = soundfile.read(path, dtype="float32")[0]
    write_fixture("whisper.json", {"input": path.name, "models": [transcribe(name, audio) for name in MODELS]})


if __name__ == "__main__":
    main()
