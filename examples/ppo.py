"""Proximal policy optimisation (Schulman et al. 2017) on `srex.VectorEnv`.

python examples/ppo.py --game breakout --steps 10000000
python examples/ppo.py --game montezuma_revenge --bonus counts
"""

import argparse
from collections import deque

import numpy as np
import torch
from torch import Tensor, nn

import srex

HORIZON, EPOCHS, MINIBATCHES = 128, 4, 4
GAMMA, LAMBDA, CLIP = 0.99, 0.95, 0.1
LEARNING_RATE, VALUE_WEIGHT, ENTROPY_WEIGHT, MAX_GRADIENT_NORM = 2.5e-4, 0.5, 0.01, 0.5


class ActorCritic(nn.Module):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(64 * 7 * 7, 512), nn.ReLU()),
        )
        self.policy, self.value = nn.Linear(512, actions), nn.Linear(512, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.orthogonal_(
                    layer.weight, 0.01 if layer is self.policy else 1 if layer is self.value else 2**0.5
                )
                nn.init.zeros_(layer.bias)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities [N, A] and the values [N] of uint8 states."""
        features = self.encoder(states / 255)
        return self.policy(features).log_softmax(1), self.value(features).squeeze(1)


def generalised_advantages(rewards: Tensor, values: Tensor, done: Tensor) -> Tensor:
    """`rewards` and `done` are [T, N]. `values` is [T + 1, N], with those of the states after the last step."""
    advantages = torch.zeros_like(values)
    for t in reversed(range(len(rewards))):
        discount = GAMMA * ~done[t]
        advantages[t] = rewards[t] + discount * (values[t + 1] + LAMBDA * advantages[t + 1]) - values[t]
    return advantages[:-1]


def ppo_loss(
    model: ActorCritic, states: Tensor, actions: Tensor, old_log_p: Tensor, advantages: Tensor, returns: Tensor
) -> Tensor:
    log_p, values = model(states)
    ratio = (log_p.gather(1, actions) - old_log_p.gather(1, actions)).exp().squeeze(1)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    surrogate = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(log_p.exp() * log_p).sum(1)
    return torch.mean(VALUE_WEIGHT * (values - returns).square() / 2 - surrogate - ENTROPY_WEIGHT * entropy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--game", default="breakout")
    parser.add_argument("--envs", type=int, default=8)
    parser.add_argument("--steps", type=int, default=10_000_000, help="of all environments together")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bonus", choices=["counts", "cts"], help="add this exploration bonus to the reward")
    parser.add_argument("--beta", type=float, default=0.02, help="the weight of the bonus")
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    games = srex.VectorEnv(args.game, args.envs, autoreset_mode="SameStep")
    envs: srex.VectorEnv | srex.wrappers.AddBonus = games
    if args.bonus:
        envs = srex.wrappers.AddBonus(games, args.bonus, args.beta)
    model = ActorCritic(len(games.ale_actions)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, eps=1e-5)
    state = torch.from_numpy(envs.reset(seed=args.seed)[0]).to(device)
    recent_scores = deque[float](maxlen=100)

    for step in range(0, args.steps, HORIZON * args.envs):
        rollout = []
        with torch.no_grad():
            for _ in range(HORIZON):
                log_p, value = model(state)
                action = log_p.exp().multinomial(1)
                observation, reward, terminated, truncated, info = envs.step(action[:, 0].cpu().numpy())
                ended = terminated | truncated
                rollout.append((state, action, log_p, value, torch.tensor(reward), torch.tensor(ended)))
                state = torch.from_numpy(observation).to(device)
                recent_scores.extend(info["score"][ended])
            states, actions, log_ps, values, rewards, done = (
                torch.stack(column).to(device) for column in zip(*rollout)
            )
            advantages = generalised_advantages(rewards, torch.cat([values, model(state)[1][None]]), done)
        batch = [column.flatten(0, 1) for column in (states, actions, log_ps, advantages, advantages + values)]

        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / args.steps)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(batch[0]), device=device).chunk(MINIBATCHES):
                loss = ppo_loss(model, *(column[rows] for column in batch))
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
                optimiser.step()
        score = f"{np.mean(recent_scores):.2f}" if recent_scores else "none yet"
        print(f"step {step + len(batch[0])}, loss {loss.item():.4f}, score {score}", flush=True)


if __name__ == "__main__":
    main()
