"""Trains DQN with the intrinsic curiosity module (Pathak et al. 2017). The bonus is the error in predicting a frame's
features from those of the frame before and the action. The features are learned by telling which action that was.

    python examples/icm.py --game venture --run-dir runs/icm
    srex train --config cpu+mmc --bonus icm:ICM --bonus-folder examples --set bonus.beta=0.01
"""

import argparse
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import srex

ACTIONS, FEATURES = 18, 288


class ICM:
    def __init__(self, learning_rate: float = 1e-3, forward_weight: float = 0.2, seed: int = 0) -> None:
        # A run records the arguments that are kept under their own names.
        self.learning_rate, self.forward_weight, self.seed = learning_rate, forward_weight, seed
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            layers = [layer for n in (1, 32, 32, 32) for layer in (nn.Conv2d(n, 32, 3, 2, 1), nn.ELU())]
            self.encoder = nn.Sequential(nn.AvgPool2d(2), *layers, nn.Flatten())
            self.inverse = nn.Sequential(nn.Linear(2 * FEATURES, 256), nn.ReLU(), nn.Linear(256, ACTIONS))
            self.forward = nn.Sequential(nn.Linear(FEATURES + ACTIONS, 256), nn.ReLU(), nn.Linear(256, FEATURES))
        self.networks = nn.ModuleList([self.encoder, self.inverse, self.forward])
        self.optimiser = torch.optim.Adam(self.networks.parameters(), learning_rate)

    def __call__(self, step: srex.Step) -> Tensor:
        before, after = (
            self.encoder(torch.from_numpy(it)[:, None] / 255) for it in (step.previous_frames, step.frames)
        )
        actions = torch.from_numpy(step.actions)
        inverse_loss = F.cross_entropy(self.inverse(torch.cat([before, after], 1)), actions)
        predicted = self.forward(torch.cat([before.detach(), F.one_hot(actions, ACTIONS)], 1))
        errors: Tensor = (predicted - after.detach()).square().mean(1)

        self.optimiser.zero_grad()
        torch.autograd.backward((1 - self.forward_weight) * inverse_loss + self.forward_weight * errors.mean())
        self.optimiser.step()
        step.log("icm/inverse_loss", inverse_loss)
        step.log("icm/forward_loss", errors)
        return errors

    def state_dict(self) -> dict[str, Any]:
        return {"networks": dict(self.networks.state_dict()), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        self.optimiser.load_state_dict(state["optimiser"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--config", default="cpu+mmc")
    parser.add_argument("--game", default="venture")
    parser.add_argument("--run-dir", default="runs/icm")
    parser.add_argument("--beta", type=float, default=0.01, help="the weight of the bonus")
    args = parser.parse_args()
    srex.train(config=args.config, game=args.game, run_dir=args.run_dir, bonus=ICM(), set={"bonus.beta": args.beta})


if __name__ == "__main__":
    main()
