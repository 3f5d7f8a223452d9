"""Step 4: train in Moshi's order, one stream and then two, and save a checkpoint in its layout."""

import collections
import json
import random
import time
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from .conversations import Corpus
from .losses import draw_batch, losses
from .network import Network, pocket_sizes
from .work import step_parser

ADAM_RATE = 4e-3
ADAM_RATES = {
    "project": 1e-3,
    "free": 3e-3,
    "text_embedding": 2e-2,
    "depth_text_embedding": 2e-2,
    "depth_embedding": 2e-2,
}
MUON_RATE, MUON_DECAY = 0.012, 0.0003
WARM_UP_STEPS, REPORT_STEPS = 30, 100


def orthogonal(update: Tensor) -> Tensor:
    """Muon's Newton-Schulz iteration, on the last two axes."""
    rows, columns = update.shape[-2:]
    x = (update.mT if rows > columns else update) / (update.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(4):
        square = x @ x.mT
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    return (x.mT if rows > columns else x) * max(1, rows / columns) ** 0.5


class Optimizer:
    """Muon for the blocks' matrices, and Adam for the rest."""

    def __init__(self, network: Network) -> None:
        blocks = [*network.temporal, *network.depth]
        self.momenta = {matrix: torch.zeros_like(matrix) for block in blocks for matrix in block.matrices()}
        groups = [
            {"params": [parameter], "peak": ADAM_RATES.get(name, ADAM_RATE)}
            for name, parameter in network.named_parameters()
            if parameter not in self.momenta
        ]
        self.adam = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, share_of_peak: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = share_of_peak * group["peak"]
        self.adam.step()
        for matrix, momentum in self.momenta.items():
            momentum.lerp_(matrix.grad, 0.08)
            update = orthogonal(matrix.grad.lerp(momentum, 0.92))
            matrix.mul_(1 - MUON_DECAY * share_of_peak).sub_(update, alpha=MUON_RATE * share_of_peak)


def save(network: Network, corpus: Corpus, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    save_file(network.exported(), out / "model.safetensors")
    (out / "tokenizer.model").write_bytes(corpus.tokenizer_model)
    files = {"tokenizer_name": "tokenizer.model", "mimi_name": "hf://kyutai/mimi/model.safetensors"}
    (out / "config.json").write_text(json.dumps(network.sizes.config() | files, indent=1))


def train(
    network: Network, corpus: Corpus, rng: random.Random, minutes: float, snapshot: Path, *, two_streams: bool
) -> None:
    """With two streams, the rate decays over the last 60% of the time."""
    optimizer, start, step, totals = Optimizer(network), time.time(), 0, collections.Counter()
    while (left := 1 - (time.time() - start) / 60 / minutes) > 0:
        step += 1
        terms = losses(network, *draw_batch(corpus, rng), two_streams=two_streams)
        sum(terms.values()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimizer.step(min(step / WARM_UP_STEPS, 1, 0.02 + left / 0.6 if two_streams else 1))
        network.zero_grad()
        totals.update({name: term.item() for name, term in terms.items()})
        if step % REPORT_STEPS == 0:
            means = ", ".join(f"{name} {total / REPORT_STEPS:.3f}" for name, total in totals.items())
            print(f"{1 + two_streams}-stream step {step}, {time.time() - start:.0f} s: {means}", flush=True)
            torch.save(network.state_dict(), snapshot)
            totals.clear()
    torch.save(network.state_dict(), snapshot)


def main() -> None:
    parser = step_parser(__doc__)
    parser.add_argument("out", type=Path, help="the checkpoint folder to write")
    parser.add_argument("--one-stream-minutes", type=float, default=3.5)
    parser.add_argument("--two-stream-minutes", type=float, default=32)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    corpus, rng, snapshot = Corpus(args.work), random.Random(0), args.work / "weights.pt"
    sizes = pocket_sizes(corpus.tokenizer.vocab_size())
    network = Network(sizes, torch.load(args.work / "centroids.pt"), len(corpus.word_ids))
    if args.one_stream_minutes:
        train(network, corpus, rng, args.one_stream_minutes, snapshot, two_streams=False)
        network.copy_model_embeddings_to_user()
    train(network, corpus, rng, args.two_stream_minutes, snapshot, two_streams=True)
    save(network, corpus, args.out)


if __name__ == "__main__":
    main()
