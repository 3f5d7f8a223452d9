"""Times Kyutai's `moshi` package for `npm run bench`, at a checkpoint's shapes, in bf16, with random weights.

Reads a JSON list of jobs on stdin, and prints each one's time as shipped and with the context cut to the job.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch
from moshi.models import LMGen, LMModel, MimiModel, loaders

# Warm-up and timed steps. On a GPU the first few compile kernels and record CUDA graphs.
ROUNDS = {"cpu": (2, 5), "cuda": (8, 40)}
# Of the free memory. The rest is working memory.
CACHE_SHARE = 0.85


@dataclass
class Job:
    conversations: int
    frames: int
    steps: int
    codec: bool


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
    warm_up, timed = ROUNDS[model.device.type]
    generator, times = LMGen(model), []
    codes = torch.randint(model.card, (batch, model.n_q - model.dep_q, 1), device=model.device)
    with torch.no_grad(), generator.streaming(batch), ExitStack() as stack:
        if mimi:
            stack.enter_context(mimi.streaming(batch))
            audio = 0.03 * torch.randn(batch, 1, mimi.frame_size)
        for _ in range(warm_up + timed):
            started = time.perf_counter()
            tokens = generator.step(mimi.encode(audio.to(model.device)) if mimi else codes)
            if tokens is not None:
                (mimi.decode(tokens[:, 1:]) if mimi else tokens).cpu()
            times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[warm_up:])


def time_job(model: LMModel, mimi: MimiModel, job: Job, context: int) -> dict[str, float]:
    """Runs in the fewest even groups that fit. A step attends over the whole context, so all steps cost the same."""
    for layer in model.transformer.layers:
        layer.self_attn.context = context
    groups = math.ceil(job.conversations / conversations_that_fit(model, context))
    batch = math.ceil(job.conversations / groups)
    return {"ms": groups * job.steps * median_step_ms(model, mimi if job.codec else None, batch), "batch": batch}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="only its config.json is read; without one, the shapes are the 7B's")
    parser.add_argument("--device", choices=list(ROUNDS), required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    # Past this limit PyTorch would stop compiling for new batch sizes, which would slow the later jobs.
    torch._dynamo.config.recompile_limit = 64

    jobs = [Job(**fields) for fields in json.load(sys.stdin)]
    model = random_model(arguments.folder, arguments.device)
    mimi = loaders.get_mimi(None, device=arguments.device, num_codebooks=model.dep_q)
    shipped = model.context
    times = [
        {"shipped": time_job(model, mimi, job, shipped), "cut": time_job(model, mimi, job, min(shipped, job.frames))}
        for job in jobs
    ]
    print(json.dumps(times))


if __name__ == "__main__":
    main()
