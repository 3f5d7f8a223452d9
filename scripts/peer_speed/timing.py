"""How a piece of work is timed."""

import statistics
import time
from collections.abc import Callable

# By setting, "shipped" and "tuned": the milliseconds, and any batch size.
Times = dict[str, dict[str, float]]

# Warm-up and timed rounds. On a GPU the first few compile kernels and record CUDA graphs.
ROUNDS = {"cpu": (2, 9), "cuda": (8, 40)}


def once_ms(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    return 1000 * (time.perf_counter() - started)


def median_ms(device: str, task: Callable[[], object]) -> float:
    warm_up, timed = ROUNDS[device]
    return statistics.median([once_ms(task) for _ in range(warm_up + timed)][warm_up:])
