"""The language model's steps, at a checkpoint's shapes, in bf16, with random weights."""

import json
import math
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import torch
from moshi.models import LMGen, LMModel, MimiModel, loaders

from .timing import Times, median_ms

# Of the free memory. The rest is working memory.
CACHE_SHARE = 0.85


@cache
def random_model(folder: Path, device: str) -> LMModel:
    path = folder / "config.json"
    config = json.loads(path.read_text()) if path.exists() else {}
    settings = {name: config.get(name, value) for name, value in loaders._lm_kwargs.items()}
    model = LMModel(device="meta", dtype=torch.bfloat16, **settings).to_empty(device=device).eval()
    # Drawing every value would take minutes on a CPU, and zeros run faster than real weights do.
    values = 0.01 * torch.randn(1 << 22, dtype=torch.bfloat16, device=device)
    for weight in model.parameters():
        for piece in weight.data.view(-1).split(len(values)):
            piece.copy_(values[: len(piece)])
    return model


def conversations_that_fit(model: LMModel, context: int) -> int:
    if model.device.type == "cuda":
        torch.cuda.empty_cache()
        free = torch.cuda.mem_get_info()[0]
    else:
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") - sum(w.nbytes for w in model.parameters())
    cache_bytes = 2 * len(model.transformer.layers) * model.dim * context * torch.bfloat16.itemsize
    return max(1, int(CACHE_SHARE * free / cache_bytes))


def median_step_ms(model: LMModel, mimi: MimiModel | None, batch: int) -> float:
    """Each step ends with its result on the host, as in the package's server."""
    generator = LMGen(model)
    codes = torch.randint(model.card, (batch, model.n_q - model.dep_q, 1), device=model.device)
    audio = 0.03 * torch.randn(batch, 1, mimi.frame_size) if mimi else None

    def step() -> None:
        tokens = generator.step(mimi.encode(audio.to(model.device)) if mimi else codes)
        if tokens is not None:
            (mimi.decode(tokens[:, 1:]) if mimi else tokens).cpu()

    with generator.streaming(batch), ExitStack() as stack:
        if mimi:
            stack.enter_context(mimi.streaming(batch))
        return median_ms(model.device.type, step)


def time_steps(model: LMModel, mimi: MimiModel, conversations: int, frames: int, steps: int, codec: bool) -> Times:
    """Runs in the fewest even groups that fit. A step attends over the whole context, so all steps cost the same."""

    def with_context(context: int) -> dict[str, float]:
        for layer in model.transformer.layers:
            layer.self_attn.context = context
        groups = math.ceil(conversations / conversations_that_fit(model, context))
        batch = math.ceil(conversations / groups)
        return {"ms": groups * steps * median_step_ms(model, mimi if codec else None, batch), "batch": batch}

    return {"shipped": with_context(model.context), "tuned": with_context(min(model.context, frames))}
