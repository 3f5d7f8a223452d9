"""The paper's method, on the language model of Kyutai's runtime or of NVIDIA's fork of it."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor, nn

from .files import rounded
from .layout import CODEBOOKS, SILENCE

# A greedy choice that is won by less than this could go the other way in another implementation.
MIN_MARGIN = 1e-3


@dataclass(frozen=True)
class Steering:
    """Equation 7. onset is a frame: one for the batch, or one for each conversation."""

    vector: Tensor
    layer: int
    strength: float
    span: int
    onset: int | Tensor

    def scale(self, frame: int) -> Tensor:
        elapsed = frame - torch.as_tensor(self.onset).view(-1)
        return self.strength * (1 - elapsed / self.span).clamp(min=0) * (elapsed >= 0)

    def additions(self, frame: int) -> dict[int, Tensor]:
        return {self.layer: self.scale(frame)[:, None] * self.vector}

    def to_json(self) -> dict:
        return vars(self) | {"vector": rounded(self.vector)}


@dataclass
class Probe:
    """Adds to the output of the temporal blocks, and holds what the latest pass computed."""

    additions: dict[int, Tensor] = field(default_factory=dict)
    layers: dict[int, Tensor] = field(default_factory=dict)
    logits: dict[int, Tensor] = field(default_factory=dict)

    def hidden(self) -> Tensor:
        """[batch, layer, width]"""
        return torch.stack(list(self.layers.values()), 1)

    def margins(self) -> Tensor:
        """[batch, text + 8 codebooks]: the best logit less the second best."""
        best = torch.stack([logits.topk(2).values for logits in self.logits.values()], 1)
        return best[..., 0] - best[..., 1]

    def after_block(self, layer: int, _module: nn.Module, _inputs: tuple, output: Tensor) -> Tensor:
        if layer in self.additions:
            output = output + self.additions[layer][:, None]
        self.layers[layer] = output[:, 0]
        return output

    def after_head(self, stream: int, _module: nn.Module, _inputs: tuple, output: Tensor) -> None:
        self.logits[stream] = output[:, 0]


@contextmanager
def probed(lm: nn.Module) -> Iterator[Probe]:
    probe = Probe()
    with ExitStack() as hooks:

        def watch(modules: list[nn.Module], hook: Callable) -> None:
            for index, module in enumerate(modules):
                hooks.enter_context(module.register_forward_hook(partial(hook, index)))

        watch(lm.transformer.layers, probe.after_block)
        watch([lm.text_linear, *lm.linears[:CODEBOOKS]], probe.after_head)
        yield probe


def lens(lm: nn.Module, hidden: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
    """Text and codebook-0 log-probabilities of hidden [batch, layer, width], given each conversation's text token."""
    batch, layers, width = hidden.shape
    normed = lm.out_norm(hidden)
    with lm.depformer.streaming(batch * layers):
        audio = lm.forward_depformer(0, text.repeat_interleave(layers)[:, None, None], normed.view(-1, 1, width))
    return lm.text_linear(normed).log_softmax(-1), audio.view(batch, layers, -1).log_softmax(-1)


def log_affinities(
    lm: nn.Module, hidden: Tensor, text: Tensor, code: Tensor, next_user_code: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Generation and perception (equations 4 and 5) as [batch, layer]. Perception is NaN without a next code."""
    text_scores, audio_scores = lens(lm, hidden, text)
    batch = torch.arange(len(hidden))
    generation = torch.logaddexp(text_scores[batch, :, text], audio_scores[batch, :, code]) - math.log(2)
    if next_user_code is None:
        return generation, torch.full_like(generation, torch.nan)
    return generation, audio_scores[batch, :, next_user_code]


@dataclass(frozen=True)
class Labels:
    """Classes of frames as [conversation, frame], without the last frame, which has no perception affinity."""

    band: slice
    generation: Tensor
    perception: Tensor
    generation_threshold: Tensor
    perception_threshold: Tensor
    listening: Tensor
    speaking: Tensor
    perceptive: Tensor
    generative: Tensor


def label(run: dict[str, Tensor], loud: Tensor) -> Labels:
    """Labels a recorded run of turn-by-turn conversations, by who is talking and by affinity."""
    layers = run["hidden"].shape[2]
    band = slice(round(12 / 32 * layers), round(24 / 32 * layers) + 1)
    speaking = run["audio"][:, :-1, 0] != SILENCE[0]
    within_query = (loud.cumsum(1) > 0) & (loud.flip(1).cumsum(1).flip(1) > 0)
    listening = within_query[:, :-1] & ~speaking
    talking = speaking | listening
    generation, perception = (run[key][:, :-1, band].exp().mean(-1) for key in ("logGeneration", "logPerception"))
    thresholds = generation[talking].median(), perception[talking].median()
    high_generation, high_perception = generation >= thresholds[0], perception >= thresholds[1]
    perceptive = talking & high_perception & ~high_generation
    generative = talking & high_generation & ~high_perception
    return Labels(band, generation, perception, *thresholds, listening, speaking, perceptive, generative)


def perception_vectors(run: dict[str, Tensor], labels: Labels) -> dict[str, Tensor]:
    """Equation 6 as [layer, width], under each labelling."""
    hidden = run["hidden"][:, :-1]
    return {
        "affinity": hidden[labels.perceptive].mean(0) - hidden[labels.generative].mean(0),
        "activity": hidden[labels.listening].mean(0) - hidden[labels.speaking].mean(0),
    }
