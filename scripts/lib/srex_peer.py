"""Prints the frames per second of a peer's emulators under random play, as `srex bench env` measures srex's.

Usage: srex_peer.py {envpool|ale-py} GAME ENVS THREADS SECONDS
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

SKIP, STICKY, CAP, ACTIONS = 5, 0.25, 18_000, 18


def environments(peer: str, game: str, envs: int, threads: int, **changes: object) -> Any:
    """The peer, set to the protocol of the thesis and with no frame stack, which srex's pool does not make either."""
    shared: dict[str, object] = {"num_envs": envs, "num_threads": threads, "stack_num": 1, "use_fire_reset": False}
    shared |= {"full_action_space": True, "repeat_action_probability": STICKY} | changes
    if peer == "envpool":
        name = game.title().replace("_", "") + "-v5"
        # One no-op is the fewest that EnvPool allows.
        own = {"frame_skip": SKIP, "max_episode_steps": CAP // SKIP, "noop_max": 1}
        return importlib.import_module("envpool").make(name, env_type="gymnasium", **shared, **own)
    own = {"frameskip": SKIP, "max_num_frames_per_episode": CAP, "noop_max": 0}
    return importlib.import_module("ale_py.vector_env").AtariVectorEnv(game, **shared, **own)


def steps_per_second(pool: Any, envs: int, actions: int, seconds: float, clock: Callable[[], float]) -> float:
    pool.reset()
    drawn = importlib.import_module("numpy").random.default_rng(0).integers(actions, size=(4096, envs), dtype="int32")
    ticks, start = 0, clock()
    while ticks == 0 or clock() - start < seconds:
        pool.step(drawn[ticks % len(drawn)])
        ticks += 1
    # A tick that only resets an emulator counts as a full step.
    return ticks * envs / (clock() - start)


def frames_per_second(peer: str, game: str, envs: int, threads: int, seconds: float) -> float:
    return SKIP * steps_per_second(environments(peer, game, envs, threads), envs, ACTIONS, seconds, time.perf_counter)


if __name__ == "__main__":
    print(frames_per_second(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5])))
