"""Judges bonuses on recorded play of Montezuma's Revenge: how much more does each pay in rare places than in common ones?

    srex eval RUN --episodes 48 --trace traces/
    python examples/bonus_contrast.py traces

Each bonus learns the steps in order, and is judged on the second half. A place is 4×4 pixels of one room.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

import srex

ROOM, X, Y = 3, 42, 43  # Addresses in the console's RAM.
CELL = 4
RARE, COMMON = 10, 100  # A rare place has had fewer visits than the first, and a common one at least the second.


def earlier_visits(rams: NDArray[np.uint8]) -> NDArray[np.int64]:
    """For each step, how often its place had been visited before."""
    seen: Counter[tuple[int, int, int]] = Counter()
    visits = []
    for ram in rams.tolist():
        place = ram[ROOM], ram[X] // CELL, ram[Y] // CELL
        visits.append(seen[place])
        seen[place] += 1
    return np.array(visits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path, help="a folder from srex eval --trace")
    traces = [load_file(file) for file in sorted(parser.parse_args().traces.glob("*.safetensors"))]
    if not traces:
        parser.error("that folder has no traces")
    visits = earlier_visits(np.concatenate([trace["ram"] for trace in traces]))
    judged = np.arange(len(visits)) >= len(visits) // 2
    is_rare, is_common = judged & (visits < RARE), judged & (visits >= COMMON)
    if not (is_rare.any() and is_common.any()):
        parser.error("the second half of these traces lacks a rare or a common place: record more episodes")
    bonuses = {kind: srex.Bonus(kind, 1) for kind in ("cts", "counts")}
    bonuses |= {f"sr-counts, γ = {gamma}": srex.Bonus("sr-counts", 1, gamma=gamma) for gamma in (0.5, 0.9)}
    print(f"{len(visits)} steps. The mean bonus in rare places, that in common ones, and their ratio:")
    for name, bonus in bonuses.items():
        paid = np.concatenate([bonus(frame[None]) for trace in traces for frame in trace["observation"]])
        rare, common = paid[is_rare].mean(), paid[is_common].mean()
        print(f"{rare:6.3f} {common:6.3f} {rare / common:6.1f}   {name}")


if __name__ == "__main__":
    main()
