"""srex's own bonuses in other loops."""

import copy
import pickle
import threading
import time

import ale_py
import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_equal
from safetensors.numpy import load
from stable_baselines3.common.env_util import make_vec_env
from support import play, train, weights

import srex

KINDS = ["counts", "cts", "sr-counts", "first-visits", "sr-cells"]
SHORT = {"max_num_frames_per_episode": 40, "noop_max": 0, "repeat_action_probability": 0}


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_the_trainers_own_numbers(kind):
    bonus = srex.Bonus(kind, num_envs=4)
    train("python", lambda step: bonus(step.frames, step.done, rewards=step.rewards), config=f"smoke+{kind}")
    train("built in", None, {"bonus.beta": 0.5}, config=f"smoke+{kind}")
    assert_equal(load(weights("python")), load(weights("built in")))


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_or_copied_one_goes_on_alike(kind):
    envs, bonus, loaded = srex.VectorEnv("pong", 2), srex.Bonus(kind, 2), srex.Bonus(kind, 2)
    envs.reset(seed=0)
    *frames, last = (step[0][:, -1] for step in play(envs, 100))
    for one in frames:
        bonus(one, [False] * 2, rewards=[0] * 2)
    loaded.load_state_dict(bonus.state_dict())
    others = [loaded, copy.deepcopy(bonus), pickle.loads(pickle.dumps(bonus)), srex.Bonus(kind, 2)]
    paid = [[one(frame, [True] * 2, rewards=[0] * 2) for frame in (last, *frames)] for one in (bonus, *others)]
    assert [np.array_equal(other, paid[0]) for other in paid[1:]] == [True, True, True, False]


def test_a_state_of_format_1_is_a_map_from_its_kind_to_its_model():
    state = srex.Bonus("sr-counts", 1).state_dict()
    assert state["model"].startswith(b"\x81\xa8srcounts\x84\xa5gamma")
    srex.Bonus("sr-counts", 1).load_state_dict({"format": 1, "model": state["model"]})


def test_mistakes_are_named():
    bonus = srex.Bonus("cts", 2)
    for call, words in [
        (lambda: srex.Bonus("count", 2), "Did you mean counts"),
        (lambda: srex.Bonus("rnd", 2), "inside srex's agent"),
        (lambda: srex.Bonus("sr-counts", 2, gamma=2), "must be between"),
        (lambda: srex.Bonus("sr-cells", 2, gama=0.5), "Did you mean bonus.sr-cells.gamma"),
        (lambda: srex.Bonus("sr-cells", 2)(np.zeros((2, 84, 84), np.uint8), [False] * 2), "needs rewards"),
        (lambda: bonus(np.zeros((2, 4, 84, 84), np.uint8)), "newest frame"),
        (lambda: bonus(np.zeros((2, 84, 84))), "must be uint8"),
        (lambda: bonus.load_state_dict(srex.Bonus("counts", 2).state_dict()), "another kind"),
        (lambda: bonus.load_state_dict({"format": 1, "model": b"?"}), "damaged"),
        (lambda: srex.wrappers.AddBonus(srex.VectorEnv("pong", 1, obs_type="ram"), "cts", 1), "84×84"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


def test_other_threads_run_while_it_learns():
    frames = np.random.default_rng(0).integers(256, size=(200, 84, 84), dtype=np.uint8)
    bonus, refused = srex.Bonus("cts", 200), False
    learning = threading.Thread(target=bonus, args=(frames,))
    learning.start()
    # The model is lent out for as long as it learns, which this thread could not see if it had to wait for the GIL.
    while learning.is_alive() and not refused:
        try:
            bonus._model.learn(b"", b"")
            time.sleep(0.001)
        except RuntimeError:
            refused = True
    learning.join()
    assert refused


def added(envs, steps):
    envs = srex.wrappers.AddBonus(envs, "cts", beta=0.5)
    envs.reset(seed=0)
    results = [envs.step(np.array([2, 3])) for _ in range(steps)]
    for _, rewards, *_, info in results:
        assert_equal(rewards, (info["game_reward"] + info["intrinsic_reward"]).astype(np.float32))
    return np.array([info["intrinsic_reward"] for *_, info in results])


def test_every_kind_of_vector_environment_learns_each_steps_own_frame():
    plain, bonus = srex.VectorEnv("pong", 2, autoreset_mode="SameStep", **SHORT), srex.Bonus("cts", 2)
    plain.reset(seed=0)
    steps = [plain.step([2, 3]) for _ in range(25)]
    expected = np.array([0.5 * bonus(info.get("final_obs", observations)[:, -1]) for observations, *_, info in steps])
    for mode in ("SameStep", "NextStep"):
        singles = [lambda: gymnasium.make("srex/Pong-v5", **SHORT)] * 2
        for envs in (
            srex.VectorEnv("pong", 2, autoreset_mode=mode, **SHORT),
            gymnasium.vector.SyncVectorEnv(singles, autoreset_mode=mode),
        ):
            # Two more steps only reset.
            assert_equal(
                added(envs, 25 if mode == "SameStep" else 27),
                expected if mode == "SameStep" else np.insert(expected, [10, 20], 0, axis=0),
            )

    def channels_last(env):
        space = gymnasium.spaces.Box(0, 255, (84, 84, 4), np.uint8)
        return gymnasium.wrappers.TransformObservation(env, lambda it: it.transpose(1, 2, 0), space)

    for envs in (
        srex.sb3.VecEnv("pong", 2, **SHORT),
        make_vec_env("srex/Pong-v5", 2, env_kwargs=SHORT, wrapper_class=channels_last),
    ):
        envs = srex.wrappers.AddBonus(envs, "cts", beta=0.5)
        envs.seed(0), envs.reset()
        steps = [envs.step(np.array([2, 3])) for _ in range(25)]
        assert_equal([rewards for _, rewards, *_ in steps], expected)
        assert_equal([[info["intrinsic_reward"] for info in infos] for *_, infos in steps], expected)


def test_the_step_after_a_lost_life_has_its_bonus():
    envs = srex.wrappers.AddBonus(srex.VectorEnv("breakout", 1, life_loss_info=True), "counts", 1)
    envs.reset(seed=0)
    while not envs.step([1])[2][0]:
        pass
    assert envs.step([1])[1][0] > 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("kind", KINDS)
def test_episodes_that_end_at_different_times_keep_to_their_own_environments(kind, mode):
    settings = {"max_num_frames_per_episode": 400, "noop_max": 30, "autoreset_mode": mode}
    envs, alone = srex.wrappers.AddBonus(srex.VectorEnv("qbert", 3, **settings), kind, 1), srex.Bonus(kind, 3)
    envs.reset(seed=0)
    at_start, were_done, ends = np.ones(3, bool), np.zeros(3, bool), set()
    for step, actions in enumerate(np.random.default_rng(0).integers(6, size=(230, 3))):
        if step in (20, 40):
            mask = np.arange(3) == step // 20
            envs.reset(options={"reset_mask": mask})
            at_start |= mask
        observations, _, terminations, truncations, info = envs.step(actions)
        done = terminations | truncations
        frames = np.where(done[:, None, None, None], info.get("final_obs", observations), observations)[:, -1]
        played = np.flatnonzero(~were_done) if mode == "NextStep" else np.arange(3)
        steps = np.stack([played, at_start[played], info["game_reward"][played]], 1).astype(np.int32)
        expected = np.frombuffer(alone._model.learn(frames[played].tobytes(), steps.tobytes()), np.float32)
        assert_equal(info["intrinsic_reward"][played], expected)
        at_start[played], were_done = done[played], done
        ends |= {step} if done.any() else set()
    assert len(ends) > 3


def test_a_clipped_reward_is_not_called_the_games():
    envs = srex.wrappers.AddBonus(ale_py.AtariVectorEnv("qbert", 1), "counts", 1)
    envs.reset(seed=0)
    assert "game_reward" not in envs.step(np.array([0]))[4]
