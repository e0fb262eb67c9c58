"""Prints a checksum of the observations and the bonuses of some random play."""

import hashlib

import numpy as np

import srex

digest = hashlib.sha256()
envs = srex.wrappers.AddBonus(srex.VectorEnv("ALE/MontezumaRevenge-v5", 4), "cts", 1)
envs.reset(seed=0)
for actions in np.random.default_rng(0).integers(18, size=(300, 4)):
    observations, rewards, *_ = envs.step(actions)
    digest.update(observations.tobytes() + rewards.round(4).tobytes())
print(digest.hexdigest())
