"""Trains DQN with a count-based bonus: one over the root of the visits to a coarse picture of the screen.

    python examples/count_bonus.py --game venture --run-dir runs/counts

Ctrl-C saves the run with its counts, and the same command continues it.
"""

import argparse
from collections import Counter

import srex


class CountBonus:
    def __init__(self) -> None:
        self.visits: Counter[bytes] = Counter()

    def __call__(self, step: srex.Step) -> list[float]:
        # 12×12 blocks of 7×7 pixels, in 8 levels of grey.
        pictures = step.frames.reshape(-1, 12, 7, 12, 7).mean(axis=(2, 4)) // 32
        cells = [picture.tobytes() for picture in pictures.astype("uint8")]
        self.visits.update(cells)
        return [self.visits[cell] ** -0.5 for cell in cells]

    def state_dict(self) -> dict[bytes, int]:
        return dict(self.visits)

    def load_state_dict(self, state: dict[bytes, int]) -> None:
        self.visits = Counter(state)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", default="cpu+mmc")
    parser.add_argument("--game", default="venture")
    parser.add_argument("--run-dir", default="runs/counts")
    parser.add_argument("--beta", type=float, default=0.05, help="the weight of the bonus")
    args = parser.parse_args()

    bonus = CountBonus()
    run = srex.train(
        config=args.config, game=args.game, run_dir=args.run_dir, bonus=bonus, set={"bonus.beta": args.beta}
    )
    print(f"{len(bonus.visits)} cells in {run.frames} frames")


if __name__ == "__main__":
    main()
