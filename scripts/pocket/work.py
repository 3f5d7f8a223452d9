"""The work folder that the steps pass their results through."""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path


def step_parser(description: str, *, sharded: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the work folder")
    if sharded:
        parser.add_argument("--shard", type=int, default=0, help="which share this process takes, from 0")
        parser.add_argument("--shards", type=int, default=1, help="how many processes share the step")
    return parser


def write_pack(work: Path, clips: list[dict], tokenizer: bytes) -> None:
    (work / "pack.pickle").write_bytes(pickle.dumps({"clips": clips, "tokenizer": tokenizer}))


def read_pack(work: Path) -> tuple[list[dict], bytes]:
    """The clips, and the tokenizer's model."""
    pack = pickle.loads((work / "pack.pickle").read_bytes())
    return pack["clips"], pack["tokenizer"]


def pieces_path(work: Path, shard: int | str) -> Path:
    return work / f"pieces{shard}.pickle"


def read_pieces(work: Path) -> Iterator[dict]:
    for path in sorted(work.glob(pieces_path(work, "*").name)):
        with path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)
