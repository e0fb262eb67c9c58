"""A trained agent in PyTorch. docs/pytorch.md lists the tensors of its file."""

import json
from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srex._native import encoder_shape

STATE_SHAPE = (4, 84, 84)
SMALLEST_NORM = 1e-6
Weights = Mapping[str, Tensor]


def _under(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}


def _filled(layer: nn.Module, name: str, weights: Weights) -> nn.Module:
    """Gives a layer that was made on the meta device, and so drew no random numbers, its weights."""
    layer.load_state_dict(_under(f"{name}.", weights), assign=True)
    return layer


def _linear(name: str, weights: Weights) -> nn.Module:
    outputs, inputs = weights[f"{name}.weight"].shape
    return _filled(nn.Linear(inputs, outputs, device="meta"), name, weights)


class _Flatten(nn.Module):
    """Flattens maps in the order row, column, channel."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


def _shape(encoder: object, network: Mapping[str, Any]) -> Any:
    """The input and the convolutions of a value of `network.encoder`."""
    return json.loads(encoder_shape(json.dumps(encoder), network["channels"]))


def _convolutions(shape: Any, weights: Weights, slope: float = 0.0) -> list[nn.Module]:
    layers = []
    for number, layer in enumerate(shape["convolutions"], 1):
        sizes = weights[f"conv{number}.weight"].shape[1], layer["channels"], layer["kernel"]
        convolution = nn.Conv2d(*sizes, layer["stride"], layer["padding"], device="meta")
        layers += [_filled(convolution, f"conv{number}", weights), nn.LeakyReLU(slope) if slope else nn.ReLU()]
    return [*layers, _Flatten()]


class _Input(nn.Module):
    """Scales the newest frames' grey levels. With a mean frame, they are halved and centred on it."""

    mean: Tensor | None

    def __init__(self, frames: int, mean: Tensor | None) -> None:
        super().__init__()
        self.frames = frames
        self.register_buffer("mean", mean)

    def forward(self, pixels: Tensor) -> Tensor:
        newest = pixels[:, -self.frames :]
        return newest / 255 if self.mean is None else (F.avg_pool2d(newest, 2) - self.mean) / 32


def _encoder(network: Mapping[str, Any], weights: Weights, mean: Tensor | None) -> nn.Sequential:
    """From grey levels to the features before their normalisation."""
    shape = _shape(network["encoder"], network)
    layers = [_Input(shape["input"]["frames"], mean), *_convolutions(shape, weights), _linear("features", weights)]
    if network["norm"] == "layer":
        layers.append(_filled(nn.LayerNorm(network["features"], device="meta"), "layer_norm", weights))
    return nn.Sequential(*layers, nn.ReLU())


def _successor(weights: Weights) -> nn.Sequential:
    return nn.Sequential(_linear("sr1", weights), nn.ReLU(), _linear("sr2", weights), nn.ReLU())


class _Distillation(nn.Module):
    """Random network distillation: how badly a predictor matches a fixed network on the whitened newest frame."""

    pixel_mean: Tensor
    pixel_square: Tensor
    error_mean: Tensor

    def __init__(self, network: Mapping[str, Any], weights: Weights) -> None:
        super().__init__()
        for name in ("pixel_mean", "pixel_square", "error_mean"):
            self.register_buffer(name, weights[name])
        fixed, predictor = _under("fixed.", weights), _under("predictor.", weights)
        self.halved = "conv3.weight" not in fixed
        name, hidden = ("small", ["dense1"]) if self.halved else ("nature", ["dense1", "dense2"])
        encoder = _shape(name, network)
        self.fixed = nn.Sequential(*_convolutions(encoder, fixed, 0.2), _linear("out", fixed)).requires_grad_(False)
        dense = [layer for name in hidden for layer in (_linear(name, predictor), nn.ReLU())]
        self.predictor = nn.Sequential(*_convolutions(encoder, predictor, 0.2), *dense, _linear("out", predictor))

    def forward(self, pixels: Tensor) -> Tensor:
        scale = (self.pixel_square - self.pixel_mean.square()).clamp_min(1e-4).rsqrt()
        newest = F.avg_pool2d(pixels[:, -1:], 2) if self.halved else pixels[:, -1:]
        frame = ((newest / 255 - self.pixel_mean) * scale).clamp(-5, 5)
        error: Tensor = (self.predictor(frame) - self.fixed(frame)).square().mean(1)
        return error / self.error_mean.clamp_min(1e-12)


class Agent(nn.Module):
    """Each method takes uint8 states [N, 4, 84, 84], oldest frame first. `config` holds the run's settings."""

    # What `save_agent` needs of the file that it was read from.
    _source: Any

    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        super().__init__()
        self.config = config
        network, bonus, mean = config["network"], config["bonus"]["kind"], weights.get("input.mean")
        self._power = 1 if network["norm"] == "l1" else 2
        self.encoder = _encoder(network, weights, mean)
        self.values = _linear("q", weights)
        self.intrinsic_values = _linear("q_intrinsic", weights) if "q_intrinsic.weight" in weights else None
        self.successor = _successor(weights) if "sr1.weight" in weights else None
        self.distillation = _Distillation(network, _under("rnd.", weights)) if bonus == "rnd" else None
        self.target_psi = None
        if bonus == "sr":
            target = _under("target.", weights)
            layers = _encoder(network, target, mean), _successor(target)
            self.target_psi = nn.Sequential(*layers).requires_grad_(False)

    def forward(self, states: Tensor) -> Tensor:
        return self.q(states)

    def q(self, states: Tensor) -> Tensor:
        """The values [N, 18] of the actions, numbered as in ALE."""
        phi = self.phi(states)
        q = self._q_of(self.values(phi))
        return q if self.intrinsic_values is None else q + self._q_of(self.intrinsic_values(phi))

    def _q_of(self, outputs: Tensor) -> Tensor:
        form, dueling = self.config["values"]["kind"], self.config["network"]["dueling"]
        out = outputs.reshape(outputs.shape[0], 18 + dueling, -1)
        if dueling:
            out = out[:, :1] + out[:, 1:] - out[:, 1:].mean(1, keepdim=True)
        if form == "scalar":
            return out[:, :, 0]
        if form not in ("c51", "hl-gauss"):
            raise ValueError(f"this agent's values.kind is {form!r}\nCompute q from agent.values(agent.phi(states)).")
        keys = self.config["values"][form]
        # C51's atoms reach both ends of the range, and HL-Gauss has the centres of its bins.
        count, margin = (keys["atoms"], 0) if form == "c51" else (keys["bins"], 0.5)
        shares = (torch.arange(count).to(out) + margin) / (count - 1 + 2 * margin)
        return out.softmax(2) @ torch.as_tensor(keys["min"] + shares * (keys["max"] - keys["min"]))

    def phi(self, states: Tensor) -> Tensor:
        """The features [N, F]."""
        features: Tensor = self.encoder(self._pixels(states))
        if self.config["network"]["norm"] in ("none", "layer"):
            return features
        return F.normalize(features, p=self._power, eps=SMALLEST_NORM)

    def psi(self, states: Tensor) -> Tensor:
        """The successor features [N, F]."""
        if self.successor is None:
            raise ValueError("this agent has no successor features: it was trained with learner.sr_weight = 0")
        psi: Tensor = self.successor(self.encoder(self._pixels(states)))
        return psi

    def bonus(self, states: Tensor) -> Tensor:
        """The exploration bonus [N], before β. Only the SR's and RND's are functions of the weights and a state."""
        pixels = self._pixels(states)
        if self.target_psi is not None:
            bonus: Tensor = 1 / self.target_psi(pixels).norm(p=self._power, dim=1).clamp_min(SMALLEST_NORM)
        elif self.distillation is not None:
            bonus = self.distillation(pixels)
        else:
            kind = self.config["bonus"]["kind"]
            raise ValueError(f"this agent's weights give no bonus: its bonus.kind is {kind!r}, not 'sr' or 'rnd'")
        return bonus

    def _pixels(self, states: Tensor) -> Tensor:
        """Grey levels from 0 to 255, in the weights' dtype and on their device."""
        weight = next(self.values.parameters())
        states = states if isinstance(states, Tensor) else torch.tensor(states)
        if states.dtype != torch.uint8 or states.shape[1:] != STATE_SHAPE:
            raise ValueError(
                f"states are {states.dtype} of shape {list(states.shape)}, but must be uint8 [N, 4, 84, 84]"
            )
        return states.to(weight.device).to(weight.dtype)
