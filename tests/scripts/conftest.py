"""The tests of the checkout's scripts and of the launcher. `tests/scripts/run` runs them."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "scripts/lib")]
