"""The thesis agent's update in stock PyTorch: a peer for `srex bench update`, and the source of its golden values.

Usage: srex_torch_update.py time BATCH
       srex_torch_update.py golden > crates/learner/src/tests/update-golden.json

docs/pytorch.md lists the layers, and docs/method.md the losses.
"""

import importlib
import itertools
import json
import statistics
import sys
import time
from typing import Any

# The type checker of the scripts runs without these two.
torch: Any = importlib.import_module("torch")
numpy: Any = importlib.import_module("numpy")
nn, F = torch.nn, torch.nn.functional
Tensor = Any
Network = Any

GAMMA, TAU, DECAY, EPSILON = 0.99, 0.1, 0.95, 9.765625e-6
LOSS_WEIGHTS = {"td": 1.0, "sr": 1000.0, "recons": 0.001}
DENSE = {"features": (6400, 1024), "q": (1024, 18), "sr1": (1024, 2048), "sr2": (2048, 1024)}
DENSE |= {"gate": (1024, 2048), "action": (18, 2048), "mix": (2048, 1024), "expand": (1024, 6400)}
# The channels in and out, and the padding. Each window is 6×6 with a stride of 2.
CONVOLUTIONS = {"conv1": (4, 64, 0), "conv2": (64, 64, 2), "conv3": (64, 64, 2)}
DECONVOLUTIONS = {"deconv1": (64, 64, 2), "deconv2": (64, 1, 2), "deconv3": (1, 1, 0)}


def network() -> Network:
    layers = {name: nn.Conv2d(i, o, 6, 2, padding) for name, (i, o, padding) in CONVOLUTIONS.items()}
    layers |= {name: nn.Linear(*sizes) for name, sizes in DENSE.items()}
    layers |= {name: nn.ConvTranspose2d(i, o, 6, 2, padding) for name, (i, o, padding) in DECONVOLUTIONS.items()}
    return nn.ModuleDict(layers)


def features(net: Network, state: Tensor) -> Tensor:
    maps = state / 255
    for name in CONVOLUTIONS:
        maps = net[name](maps).relu()
    return net.features(maps.movedim(1, 3).flatten(1)).relu()


def psi(net: Network, unnormalised: Tensor) -> Tensor:
    return net.sr2(net.sr1(unnormalised.detach()).relu()).relu()


def next_frame(net: Network, phi: Tensor, one_hot: Tensor) -> Tensor:
    mixed = net.mix(net.action(one_hot) * net.gate(phi).relu())
    maps = net.expand(mixed).relu().unflatten(1, (10, 10, 64)).movedim(3, 1)
    for name in DECONVOLUTIONS:
        maps = net[name](maps)
    return maps


class Agent:
    def __init__(self, online: Network, target: Network, learning_rate: float) -> None:
        self.online, self.target, self.learning_rate = online, target.requires_grad_(False), learning_rate
        self.averages = [(torch.zeros_like(it), torch.ones_like(it)) for it in online.parameters()]

    def losses(self, frames: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The weighted losses. `frames` holds five for each sample, in grey levels."""
        now, later = features(self.online, frames[:, :4]), features(self.target, frames[:, 1:])
        phi, phi_later = F.normalize(now), F.normalize(later)
        one_hot, discount = F.one_hot(batch["action"].long(), 18).to(phi.dtype), GAMMA * batch["alive"]
        one_step = batch["reward"] + discount * self.target.q(phi_later).amax(1)
        losses = {
            "td": F.huber_loss((self.online.q(phi) * one_hot).sum(1), one_step.lerp(batch["mc_return"], TAU)),
            "sr": F.mse_loss(psi(self.online, now), phi_later + discount.unsqueeze(1) * psi(self.target, later)),
            "recons": F.mse_loss(next_frame(self.online, phi, one_hot), frames[:, 4:]),
        }
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}

    def update(self, frames: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """One step of TensorFlow's centred RMSProp. It returns the losses, and leaves the gradients in place."""
        self.online.zero_grad()
        losses = self.losses(frames, batch)
        torch.stack(list(losses.values())).sum().backward()
        with torch.no_grad():
            for weight, (mean, square) in zip(self.online.parameters(), self.averages):
                mean.mul_(DECAY).add_(weight.grad, alpha=1 - DECAY)
                square.mul_(DECAY).addcmul_(weight.grad, weight.grad, value=1 - DECAY)
                deviation = square.addcmul(mean, mean, value=-1).clamp_min_(0).add_(EPSILON).sqrt_()
                weight.addcdiv_(weight.grad, deviation, value=-self.learning_rate)
        return losses


def milliseconds_per_update(size: int) -> float:
    """The median of 15 updates on the CPU, after one that is not counted."""
    agent, frames = Agent(network(), network(), 2.5e-4), torch.randint(256, (size, 5, 84, 84), dtype=torch.uint8)
    batch = {name: torch.rand(size) for name in ("reward", "alive", "mc_return")} | {"action": torch.arange(size) % 18}
    times = [time.perf_counter()]
    for _ in range(16):
        agent.update(frames.float(), batch)
        times.append(time.perf_counter())
    return 1e3 * statistics.median(end - start for start, end in itertools.pairwise(times[1:]))


def uniforms(stream: int, *shape: int) -> Tensor:
    """The numbers in [0, 1) of `uniform` in crates/learner/src/tests/mod.rs, which is SplitMix64."""
    bits = numpy.arange(numpy.prod(shape), dtype=numpy.uint64) + ((stream << 32) + 0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> shift) * factor
    return torch.tensor((bits >> 11) * 2.0**-53).view(shape)


def golden() -> dict[str, object]:
    """Three updates in float64, from weights and frames that the Rust test computes too."""
    online, target = network().double(), network().double()
    for first, net in ((0, online), (100, target)):
        for stream, weight in enumerate(net.parameters(), first):
            weight.detach().copy_(0.06 * (uniforms(stream, *weight.shape) - 0.5))
    batch = {"action": [0, 5, 17, 5], "reward": [0.0, 1.0, -1.0, 0.02], "alive": [1.0, 1.0, 0.0, 1.0]}
    batch["mc_return"] = [0.3, 9.0, -1.0, 0.5]
    columns = {name: torch.tensor(column, dtype=torch.float64) for name, column in batch.items()}
    agent, updates = Agent(online, target, 0.01), []
    for stream in (200, 201, 202):
        frames = (256 * uniforms(stream, 4, 5, 84, 84)).floor()
        losses = {name: loss.item() for name, loss in agent.update(frames, columns).items()}
        bonus = psi(target, features(target, frames[:, :4])).norm(dim=1).reciprocal().tolist()
        norms = {name: weight.grad.norm().item() for name, weight in online.named_parameters()}
        updates.append({"weighted_losses": losses, "bonus": bonus, "gradient_norms": norms})
    shapes = {name: list(weight.shape) for name, weight in online.named_parameters()}
    return {"first_uniforms": uniforms(0, 3).tolist(), "shapes": shapes, "batch": batch, "updates": updates}


if __name__ == "__main__":
    if sys.argv[1] == "golden":
        print(json.dumps(golden(), indent=1))
    else:
        print(f"{milliseconds_per_update(int(sys.argv[2])):.3f} ms/update")
