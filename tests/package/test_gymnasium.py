"""The registered environments, in the libraries that use them."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_equal
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import srex


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checks_pass():
    check_env(gymnasium.make("srex/Breakout-v5", render_mode="rgb_array").unwrapped)


def test_stable_baselines_trains_ppo():
    envs = make_vec_env("srex/Breakout-v5", n_envs=2, seed=0, env_kwargs={"max_num_frames_per_episode": 40})
    model = PPO("CnnPolicy", envs, n_steps=16, batch_size=16, n_epochs=1, device="cpu")
    before = model.policy.action_net.weight.clone()
    model.learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 6
    after = model.policy.action_net.weight
    assert after.isfinite().all() and not torch.equal(before, after)


def test_an_id_plays_the_same_alone_and_as_a_vector():
    env, envs = gymnasium.make("srex/MsPacman-v5"), gymnasium.make_vec("srex/MsPacman-v5", 1)
    assert isinstance(envs, srex.VectorEnv)
    assert_equal(env.reset(seed=3)[0], envs.reset(seed=3)[0][0])
    state, steps = env.unwrapped.get_state(), [env.step(step % 9) for step in range(100)]
    assert_equal([it[:4] for it in steps], [[it[0] for it in envs.step([step % 9])[:4]] for step in range(100)])
    assert_equal(env.unwrapped.get_ram(), envs.get_ram()[0])
    env.unwrapped.set_state(state)
    assert_equal([env.step(step % 9) for step in range(100)], steps)


def test_a_reset_after_a_reported_lost_life_goes_on_with_the_game():
    env, lives = gymnasium.make("srex/Breakout-v5", life_loss_info=True), []
    for seed in (0, None, None, None, None, None):
        lives.append(env.reset(seed=seed)[1]["lives"])
        while not env.step(np.int64(1))[2]:
            pass
    assert lives == [5, 4, 3, 2, 1, 5]


def test_a_step_after_the_end_is_refused():
    env = gymnasium.make("srex/Pong-v5", max_num_frames_per_episode=4)
    env.reset()
    assert env.step(0)[3]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
