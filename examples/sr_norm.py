"""Shows whether ‖ψ‖, the norm behind the SR bonus, follows how often a run of Montezuma's Revenge visited each place.

    python examples/sr_norm.py runs/a runs/b

A trained agent plays, so that there are also states which the runs never saw. A place is 4×4 pixels of one room.
"""

import argparse
import csv
import statistics
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

import srex

PLAYER = Path(__file__).parents[1] / "checkpoints" / "montezuma_revenge-explorer.safetensors"
ROOM, X, Y, LIVES = 3, 42, 43, 58  # Addresses in the console's RAM.
ENVS, EPSILON, KEEP_EVERY, CELL = 16, 0.1, 3, 4
VISITS = [0, 1, 100, 1_000, 10_000]  # The least of each column.


def play(steps: int) -> tuple[torch.Tensor, NDArray[np.uint8]]:
    """Some of the player's states, and the RAM in each."""
    player, rng = srex.load_agent(PLAYER), np.random.default_rng(0)
    envs = srex.VectorEnv(
        "montezuma_revenge", ENVS, frameskip=5, repeat_action_probability=0.25, noop_max=0, use_fire_reset=False,
        full_action_space=True,
    )  # fmt: skip
    states, rams, observations = [], [], envs.reset(seed=0)[0]
    for step in range(steps):
        greedy = player.q(torch.from_numpy(observations)).argmax(1).numpy()
        observations = envs.step(np.where(rng.random(ENVS) < EPSILON, rng.integers(18, size=ENVS), greedy))[0]
        if step % KEEP_EVERY == 0:
            states.append(torch.tensor(observations))
            rams.append(envs.get_ram())
    return torch.cat(states), np.concatenate(rams)


def visits_at(run: Path, rams: NDArray[np.uint8]) -> NDArray[np.int64]:
    counts: Counter[tuple[int, int, int]] = Counter()
    with (run / "positions.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            counts[int(row["room"]), int(row["x"]) // CELL, int(row["y"]) // CELL] += int(row["visits"])
    return np.array([counts[ram[ROOM], ram[X] // CELL, ram[Y] // CELL] for ram in rams.tolist()])


def ranks(values: NDArray[np.generic]) -> list[float]:
    """Equal values share their mean rank."""
    _, classes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return [float(rank) for rank in (np.cumsum(sizes) - sizes / 2)[classes]]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path, help="folders of runs that have successor features")
    parser.add_argument("--steps", type=int, default=900, help="how long each emulator plays")
    args = parser.parse_args()

    states, rams = play(args.steps)
    print(f"{len(states)} states. The median ‖ψ‖ at places with at least {VISITS} visits, and rank correlations:")
    for run in args.runs:
        agent, visits = srex.load_agent(run), visits_at(run, rams)
        norms = torch.cat([agent.psi(some).norm(dim=1) for some in torch.split(states, 256)]).numpy()
        columns = [norms[np.digitize(visits, VISITS) == k + 1] for k in range(len(VISITS))]
        medians = " ".join(f"{np.median(column):6.1f}" if len(column) else "     -" for column in columns)
        with_visits, with_lives = (statistics.correlation(ranks(norms), ranks(it)) for it in (visits, rams[:, LIVES]))
        print(f"{medians}   visits {with_visits:+.2f}   lives {with_lives:+.2f}   {run}")


if __name__ == "__main__":
    main()
