"""Reads a JSON list of jobs on stdin, and prints each one's time as shipped and at its best setting."""

import argparse
import json
import sys
from pathlib import Path

import torch
from moshi.models import loaders

from .codec import time_codec
from .steps import random_model, time_steps
from .timing import ROUNDS
from .zbb import time_zbb


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="only its config.json is read; without one, the shapes are the 7B's")
    parser.add_argument("--device", choices=list(ROUNDS), required=True)
    parser.add_argument("--threads", type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    # Past this limit PyTorch would stop compiling for new batch sizes, which would slow the later jobs.
    torch._dynamo.config.recompile_limit = 64

    mimi = loaders.get_mimi(None, device=arguments.device, num_codebooks=8)
    timers = {
        "steps": lambda **job: time_steps(random_model(arguments.folder, arguments.device), mimi, **job),
        "codec": lambda **job: time_codec(mimi, **job),
        "zbb": lambda **job: time_zbb(mimi, **job),
    }
    print(json.dumps([timers[job.pop("kind")](**job) for job in json.load(sys.stdin)]))


main()
