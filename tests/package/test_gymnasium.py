"""The registered environments, in the libraries that use them."""

import copy
import gc
import json
import pickle
import sys
import warnings
from functools import partial
from types import ModuleType

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import AtariPreprocessing, vector
from numpy.testing import assert_equal
from stable_baselines3 import PPO
from stable_baselines3.common import env_checker
from stable_baselines3.common.atari_wrappers import (
    AtariWrapper,
    EpisodicLifeEnv,
    FireResetEnv,
    MaxAndSkipEnv,
    NoopResetEnv,
)
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from support import command, play, random_actions

import srex


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs_type", [None, "ram"])
def test_the_checks_of_gymnasium_and_stable_baselines_pass(obs_type):
    # A file that an earlier test left open warns whenever it is collected.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        gc.collect()
    for check in (check_env, partial(env_checker.check_env, skip_render_check=False)):
        check(gymnasium.make("srex/Breakout-v5", render_mode="rgb_array", obs_type=obs_type).unwrapped)


def test_the_observation_can_be_the_ram():
    arguments = {"autoreset_mode": "SameStep", "max_num_frames_per_episode": 40}
    envs, pixels = srex.VectorEnv("pong", 2, obs_type="ram", **arguments), srex.VectorEnv("pong", 2)
    envs.reset(seed=0), pixels.reset(seed=0)
    for (ram, *_, info), actions in zip(play(envs, 10), random_actions(envs, 10)):
        pixels.step(actions)
        assert_equal(info.get("final_obs", ram), pixels.get_ram())
    assert "final_obs" in info and np.array_equal(ram, envs.get_ram()) and ram in envs.observation_space


def test_stable_baselines_learns_on_the_vector_environment_and_logs_whole_games():
    envs = srex.sb3.VecEnv("ms_pacman", 2, life_loss_info=True, monitor_dir="ppo")
    envs.seed(0), envs.reset()
    first, lives = {}, 0
    while "episode" not in first:
        _, rewards, done, (first, _) = envs.step(np.array([3, 2]))
        lives += done[0]
        assert rewards[0] == np.sign(first["game_reward"]) and ("terminal_observation" in first) == done[0]
    assert lives == 3 and first["episode"]["r"] == first["score"] > 10
    envs.close()
    assert first["score"] in srex.load_runs("ppo")["score"]

    envs = srex.wrappers.AddBonus(srex.sb3.VecEnv("pong", 2, max_num_frames_per_episode=40), "counts", 0.1)
    model = PPO("CnnPolicy", envs, n_steps=16, batch_size=32, n_epochs=1, device="cpu").learn(32)
    assert [(episode["l"], episode["r"]) for episode in model.ep_info_buffer] == [(10, 0)] * 2
    assert evaluate_policy(model, envs, n_eval_episodes=2) == (0, 0)


def test_stable_baselines_trains_ppo():
    envs = make_vec_env("srex/Breakout-v5", n_envs=2, seed=0, env_kwargs={"max_num_frames_per_episode": 40})
    model = PPO("CnnPolicy", envs, n_steps=16, batch_size=16, n_epochs=1, device="cpu")
    before = model.policy.action_net.weight.clone()
    model.learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 6
    after = model.policy.action_net.weight
    assert after.isfinite().all() and not torch.equal(before, after)


def test_an_id_plays_the_same_alone_and_as_a_vector():
    env, envs = gymnasium.make("srex/MsPacman-v5"), gymnasium.make_vec("srex/MsPacman-v5", 1, reward_clipping=False)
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


def test_a_copy_of_a_wrapped_environment_plays_on_identically():
    env = gymnasium.make("srex/Breakout-v5", life_loss_info=True)
    env.reset(seed=0)
    while not env.step(1)[2]:
        pass
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    *others, expected = ([one.reset(), *(one.step(step % 4) for step in range(15))] for one in copies)
    assert_equal(others, [expected, expected])
    assert [one.unwrapped.ale.lives() for one in copies] == [4, 4, 4]


def test_any_seed_that_gymnasium_takes_gives_games_of_its_own():
    def no_ops(seed):
        return tuple(env.reset(seed=one)[1]["episode_frame_number"] for one in (seed, None, None, None))

    env, seeds = gymnasium.make("srex/Pong-v5"), [0, 2**31, 2**40, 2**63, 2**64, 2**200]
    assert len({no_ops(seed) for seed in seeds + seeds}) == len(seeds)
    envs = srex.VectorEnv("pong", 2)
    for seed in (2**64 - 1, [2**64 - 1, 2**64]):
        assert envs.reset(seed=seed)[1]["episode_frame_number"][1] == no_ops(2**64)[0]


def test_the_wrappers_that_read_actions_and_lives_work():
    env = gymnasium.make("srex/Breakout-v5", frameskip=1)
    assert env.unwrapped.get_action_meanings() == ["NOOP", "FIRE", "RIGHT", "LEFT"]
    env, lives = FireResetEnv(EpisodicLifeEnv(MaxAndSkipEnv(NoopResetEnv(env)))), []
    for seed in (0, None, None):
        env.reset(seed=seed)
        lives.append(env.unwrapped.ale.lives())
        while not env.step(0)[2]:
            pass
    assert lives == [5, 4, 3]
    assert_equal(env.unwrapped.ale.getRAM(), env.unwrapped.get_ram())


@pytest.mark.parametrize(
    ("wrapper", "frameskip"),
    [(AtariWrapper, 4), (AtariWrapper, 1), (AtariPreprocessing, 4), (AtariPreprocessing, 1), (MaxAndSkipEnv, 4)],
)
def test_a_wrapper_that_would_preprocess_twice_is_told_so(wrapper, frameskip, monkeypatch):
    # AtariPreprocessing asks for OpenCV before it looks at the environment.
    monkeypatch.setitem(sys.modules, "cv2", ModuleType("cv2"))
    with pytest.raises(ValueError, match=f"{wrapper.__name__} would preprocess twice.*\nLeave it out"):
        wrapper(gymnasium.make("srex/Breakout-v5", frameskip=frameskip))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.filterwarnings("ignore:.*autoreset mode is same-step")
def test_gymnasiums_vector_wrappers_work(mode, monkeypatch):
    # MoviePy only encodes the frames, which are looked at here.
    monkeypatch.setitem(sys.modules, "moviepy", ModuleType("moviepy"))
    arguments = {"render_mode": "rgb_array", "max_num_frames_per_episode": 20, "autoreset_mode": mode}
    envs = gymnasium.make_vec("srex/Pong-v5", 2, **arguments)
    video = vector.RecordVideo(envs, "videos", episode_trigger=lambda n: n == 0, video_length=100)
    envs = vector.NormalizeReward(vector.ClipReward(vector.RecordEpisodeStatistics(video), -1, 1))
    envs = vector.DictInfoToList(envs)
    envs.reset(seed=0)
    *_, infos = [envs.step(np.array([0, 1])) for _ in range(5)][-1]
    assert [(info["episode"]["l"], info["game_over"]) for info in infos] == [(5, True)] * 2
    assert video.frames_per_sec == 15 and len(video.recorded_frames) == 6
    assert_equal(video.recorded_frames[-1], np.hstack(video.unwrapped.render()))
    video.recorded_frames.clear()


@pytest.mark.parametrize(
    "wrapper",
    [
        vector.FlattenObservation,
        vector.NormalizeObservation,
        vector.DictInfoToList,
        partial(vector.DtypeObservation, dtype=np.float32),
        partial(vector.ReshapeObservation, shape=(336, 84)),
        partial(vector.TransformReward, func=abs),
        partial(vector.TransformAction, func=abs),
    ],
)
def test_gymnasiums_other_vector_wrappers_play_across_an_episodes_end(wrapper):
    games = gymnasium.make_vec("srex/Pong-v5", 2, max_num_frames_per_episode=8)
    envs = wrapper(srex.wrappers.AddBonus(games, "counts", 1))
    envs.reset(seed=0)
    steps = [envs.step(np.array([0, 1])) for _ in range(4)]
    assert [bool(truncations.all()) for *_, truncations, _ in steps] == [False, True, False, False]
    assert all(np.asarray(step[0]).shape == envs.observation_space.shape for step in steps)


def test_the_games_score_reaches_a_report_through_a_monitor():
    arguments = {"monitor_dir": "ppo", "monitor_kwargs": {"info_keywords": ("score", "game_over")}}
    envs = make_vec_env("srex/MsPacman-v5", seed=0, env_kwargs={"life_loss_info": True}, **arguments)
    plain = gymnasium.make("srex/MsPacman-v5", reward_clipping=False)
    envs.reset(), plain.reset(seed=0)
    rewards, is_over = [], False
    while not is_over:
        envs.step(np.array([3]))
        _, reward, is_over, *_ = plain.step(3)
        rewards.append(reward)
    envs.close()
    (row,) = json.loads(command("report", "ppo", "--frame-skip=4", "--json"))["rows"]
    assert (row["game"], row["mean"], row["frames"]) == ("ms_pacman", sum(rewards), 4 * len(rewards))
    assert max(rewards) > 1


def test_an_environment_that_the_first_release_pickled_plays_on():
    envs = [gymnasium.make("srex/Pong-v5").unwrapped for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    old = envs[0]
    old._envs._settings = json.dumps([vars(old._envs).pop("_preprocessing"), old._envs.autoreset_mode.value])
    del old._index, old._as_image, old._observation_space
    assert_equal(pickle.loads(pickle.dumps(old)).step(2), envs[1].step(2))
