"""Where the project's files are, and how fixtures are written."""

import json
import math
from pathlib import Path

from torch import Tensor

ROOT = Path(__file__).parents[2]
POCKET = ROOT / "assets/pocket"
STIMULI = ROOT / "assets/stimuli"
FIXTURES = ROOT / "test/fixtures/parity"


def rounded(values: Tensor, decimals: int = 4) -> list | float | None:
    """Nested lists of short decimals. NaN becomes None."""
    if values.dim() > 0:
        return [rounded(row, decimals) for row in values]
    return None if math.isnan(values.item()) else round(values.item(), decimals)


def write_fixture(name: str, content: dict) -> None:
    path = FIXTURES / name
    path.write_text(json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n")
    print(f"{path.relative_to(ROOT)}: {path.stat().st_size} bytes")


def read_fixture(name: str) -> dict:
    return json.loads((FIXTURES / name).read_text())
