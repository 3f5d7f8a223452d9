"""What pocket is trained on.

With two streams, the middle layers are taught to predict the user, through the model's own heads, while it listens.
That builds in the lens pattern that the paper found. Nothing here refers to the vector or to steering.
"""

import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..oracles.layout import CARD, END_PAD, PAD, SILENCE
from .conversations import (
    CLAIM,
    COLUMNS,
    MODEL_CODES,
    OVERDUE,
    SHOULD_START,
    SHOULD_STOP,
    TALKING,
    TEXT,
    USER_CODES,
    USER_TEXT,
    WORD,
    Conversation,
    Corpus,
)
from .network import CLAIM_CLASSES, Network, norm

BATCH, FRAMES = 8, 224
UNSCORED_FRAMES = 12
TAUGHT_LAYERS = slice(4, 10)
# How many frames of a batch train codebook 0, all eight codebooks, and the middle layers.
SEMANTIC_FRAMES, ACOUSTIC_FRAMES, LISTENING_FRAMES = 896, 256, 256


def draw_batch(corpus: Corpus, rng: random.Random) -> tuple[Tensor, Tensor]:
    """Rows [BATCH, 2 + FRAMES, COLUMNS], and which frames are scored.

    Two rows of initial tokens precede a conversation. Two windows in three start in the middle of one instead, and
    their first frames are not scored.
    """
    initial = np.zeros((2, COLUMNS), np.int64)
    initial[:, TEXT], initial[:, MODEL_CODES], initial[:, USER_CODES] = corpus.tokenizer.vocab_size(), CARD, CARD
    windows, scored = [], torch.ones(BATCH, FRAMES, dtype=torch.bool)
    for n in range(BATCH):
        start = rng.choice([0, rng.randint(2, 400), rng.randint(2, 400)])
        windows.append(torch.from_numpy(np.vstack([initial, Conversation(corpus, start + FRAMES, rng).rows])[start:]))
        scored[n, :UNSCORED_FRAMES] = start == 0
    return torch.stack(windows), scored


def delayed(codes: Tensor) -> Tensor:
    """Codebook 0 of each frame, with codebooks 1-7 of the frame before."""
    return torch.cat([codes[:, 1:, :1], codes[:, :-1, 1:]], -1)


def corrupted(codes: Tensor, share: float) -> Tensor:
    return torch.where(torch.rand(codes.shape) < share, torch.randint_like(codes, CARD), codes)


def sample(weights: Tensor, count: int) -> Tensor:
    return torch.multinomial(weights + 1e-6, count)


def losses(network: Network, rows: Tensor, scored: Tensor, *, two_streams: bool) -> dict[str, Tensor]:
    """The weighted terms of the loss. With one stream, the user speaks on the model's while that is silent."""
    model, user = rows[..., MODEL_CODES], rows[..., USER_CODES]
    borrowed = (rows[..., TALKING] == 1) & (model[..., 0] == SILENCE[0]) & (not two_streams)
    model, user, text = delayed(torch.where(borrowed[..., None], user, model)), delayed(user), rows[:, 1:, TEXT]

    x = F.embedding(text[:, :-1], network.text_embedding) + network.embed_audio(0, corrupted(model[:, :-1], 0.02))
    if two_streams:
        x = x + network.embed_audio(1, corrupted(user[:, :-1], 0.06))
    layers = network.layers(x)
    normed = norm(layers[-1], network.out_norm)[scored]

    # From here on, everything is a target, with one row for each scored frame.
    own = ~(borrowed[:, 2:] | borrowed[:, 1:-1])[scored]
    text, model, user, rows = (targets[scored] for targets in (text[:, 1:], model[:, 1:], user[:, 1:], rows[:, 2:]))
    model = torch.where(model == CARD, torch.tensor(SILENCE), model)  # The first pass has no earlier frame to finish.
    listening = (rows[:, TALKING] == 1) & (model[:, 0] == SILENCE[0])
    start, stop = rows[:, OVERDUE] == SHOULD_START, rows[:, OVERDUE] == SHOULD_STOP
    text[start], text[stop], model[stop, 0] = END_PAD, PAD, SILENCE[0]

    acoustic = sample(own * (0.03 + (model[:, 1] != SILENCE[1])), ACOUSTIC_FRAMES)
    semantic = sample(0.15 + (model[:, 0] != SILENCE[0]) + rows[:, TALKING] + stop, SEMANTIC_FRAMES)
    heard = sample(listening.float(), LISTENING_FRAMES)
    taught = torch.stack(layers[TAUGHT_LAYERS])
    middle = norm(taught[torch.randint(len(taught), heard.shape), *scored.nonzero()[heard].T], network.out_norm)
    words, claims, user_weight = rows[:, WORD] > 0, rows[:, CLAIM][:, 0] > 0, 0.2 * two_streams
    claim_logits = (normed[claims] @ network.claim_head.T).view(-1, CLAIM_CLASSES)
    return {
        "text": 4 * F.cross_entropy(normed @ network.text_head.T, text),
        "semantic": network.audio_loss(normed[semantic], text[semantic], model[semantic, :1]),
        "acoustic": 1.5 * network.audio_loss(normed[acoustic], text[acoustic], model[acoustic]),
        "user audio": user_weight * network.audio_loss(middle, text[heard], user[heard, :1]),
        "user text": user_weight * F.cross_entropy(middle @ network.text_head.T, rows[heard, USER_TEXT]),
        "word": 0.5 * F.cross_entropy(normed[words] @ network.word_head.T, rows[words, WORD]),
        "claim": F.cross_entropy(claim_logits, rows[claims][:, CLAIM].flatten(), reduction="sum") / 320,
    }
