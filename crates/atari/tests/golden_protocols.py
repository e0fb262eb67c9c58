"""Prints golden_protocols.txt: checksums of what Gymnasium's AtariPreprocessing gives under other protocols.

    pip install ale-py==0.12.1 gymnasium==1.4.0 opencv-python-headless
    python golden_protocols.py > golden_protocols.txt

Gymnasium is given srex's seed and srex's counts of no-ops. Observations are pinned as in golden.py. The script also
fails unless ale-py's AtariVectorEnv presses fire as done here, and `terminal_on_life_loss` ends on the step marked here.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from ale_py import Action, AtariEnv, AtariVectorEnv, roms
from gymnasium import Wrapper
from gymnasium.spaces import Discrete
from gymnasium.wrappers import AtariPreprocessing, TimeLimit

SEED, SKIP, MASK = 123, 4, 2**64 - 1


class Case(NamedTuple):
    game: str
    steps: int
    sticky: float
    cap: int
    minimal: int
    noop_max: int = 0
    fire: int = 0
    mode: int | None = None
    difficulty: int | None = None


class NoopCounts:
    """Stands in for Gymnasium's generator, with SplitMix64. A press of fire takes the place of one no-op."""

    def __init__(self, fire: bool) -> None:
        self.state, self.fire = SEED, fire

    def integers(self, low: int, high: int) -> int:
        z = (self.state + 0x9E3779B97F4A7C15) & MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
        self.state = z ^ z >> 31
        return low + self.state % (high - low) - self.fire


class FireReset(Wrapper):
    def reset(self, **arguments: Any) -> tuple[Any, Any]:
        self.env.reset(**arguments)
        observation, *_, info = self.env.step(self.unwrapped.get_action_meanings().index("FIRE"))
        return observation, info


class LoadedEnv(AtariEnv):
    """Loading a game resets it. In the default mode srex starts from there, where Gymnasium resets once more."""

    is_fresh = False

    def reset(self, **arguments: Any) -> tuple[Any, Any]:
        if not self.is_fresh:
            return super().reset(**arguments)
        self.is_fresh = False
        return self._get_obs(), self._get_info()


def make(case: Case, terminal_on_life_loss: bool = False) -> AtariPreprocessing:
    base = LoadedEnv(case.game, case.mode, case.difficulty, "grayscale", 1, case.sticky, not case.minimal)
    base.ale.setInt("random_seed", SEED)
    base.load_game()
    if not case.minimal:
        # In Skiing, Gymnasium leaves out the actions that ALE takes for no-ops. srex has 18 in every game.
        base._action_set, base.action_space = list(Action.__members__.values()), Discrete(18)
    base.is_fresh = case.mode is None and case.difficulty is None
    fire = bool(case.fire) and "FIRE" in [action.name for action in base.ale.getMinimalActionSet()]
    base.np_random = NoopCounts(fire)
    capped = TimeLimit(base, case.cap)
    inner = FireReset(capped) if fire else capped
    return AtariPreprocessing(inner, case.noop_max, SKIP, terminal_on_life_loss=terminal_on_life_loss)


def action(step: int, count: int) -> int:
    return (step * step // 7 + step // 3) % count


def exact(env: AtariPreprocessing, resized: np.ndarray) -> np.ndarray:
    grey = env.obs_buffer[0]
    rows, columns = (np.kron(np.eye(84), np.ones(n)).reshape(84, n, 84).sum(2) for n in grey.shape)
    mean = (rows @ grey @ columns.T + grey.size // 2) // grey.size
    assert np.abs(mean - resized).max() <= 1
    return mean.astype(np.uint8)


def play(case: Case) -> Iterator[tuple[bytes, int, bool, bool, bool]]:
    """What each step shows, its reward, and whether it terminated, was truncated and lost a life."""
    env = make(case)
    observation, _ = env.reset()
    for step in range(case.steps):
        seen, lives = exact(env, observation).tobytes(), env.ale.lives()
        observation, reward, terminated, truncated, info = env.step(action(step, int(env.action_space.n)))
        seen += env.ale.getRAM().tobytes()
        yield seen, int(reward), terminated, truncated and not terminated, info["lives"] < lives
        if terminated or truncated:
            observation, _ = env.reset()


def check_fire_and_lives() -> None:
    case = Case("breakout", 60, 0.0, 108_000, 1, fire=1)
    vector = AtariVectorEnv(case.game, 1, noop_max=0, use_fire_reset=True, repeat_action_probability=0.0)
    by_frames, by_lives = make(case), make(case, terminal_on_life_loss=True)
    for env in vector, by_frames, by_lives:
        env.reset()
    # With no further fire, a life is lost only if the reset has served the ball.
    lives = [by_frames.step(0)[4]["lives"] for _ in range(case.steps)]
    assert lives == [vector.step(np.zeros(1, int))[4]["lives"][0] for _ in range(case.steps)]
    assert lives.index(4) == [by_lives.step(0)[2] for _ in range(case.steps)].index(True)


def cases() -> Iterator[Case]:
    for game in "breakout", "montezuma_revenge", "space_invaders":
        yield Case(game, 500, 0.25, 1502, 1)
        yield Case(game, 500, 0.0, 1502, 1, noop_max=30)
    for game in "breakout", "freeway", "skiing":
        yield Case(game, 200, 0.0, 302, 0, fire=1)
        yield Case(game, 200, 0.25, 302, 1, noop_max=30, fire=1)
    yield Case("freeway", 200, 0.25, 302, 1, mode=3)
    yield Case("freeway", 200, 0.25, 302, 1, difficulty=1)
    yield Case("space_invaders", 500, 0.25, 1502, 0, noop_max=7, mode=9, difficulty=1)
    for game in sorted(set(roms.get_all_rom_ids()) - {"combat", "joust", "maze_craze", "warlords"}):
        ale = AtariEnv(game).ale
        yield Case(
            game, 20, 0.25, 1502, 1, mode=ale.getAvailableModes()[-1], difficulty=ale.getAvailableDifficulties()[-1]
        )


check_fire_and_lives()
print("#", *Case._fields, "lives_lost checksum")
for case in cases():
    checksum = lives_lost = 0
    for seen, *outcome in play(case):
        checksum = zlib.crc32(seen + struct.pack("<i???", *outcome), checksum)
        lives_lost += outcome[-1]
    print(*case, lives_lost, f"{checksum:08x}")
