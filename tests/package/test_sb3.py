"""`srex.sb3.VecEnv` against Stable-Baselines3's own, and what a report makes of the monitors' logs."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor
from support import command

import srex

MAY_BE_CLIPPED = "returns that may be clipped or of one life, not scores"


def play(envs, steps, seed=0):
    """What each step returned, with the `reset_infos` after it."""
    actions = np.random.default_rng(seed).integers(envs.action_space.n, size=(steps, envs.num_envs))
    return [(*envs.step(action), list(envs.reset_infos)) for action in actions]


def final_scores(envs, steps=600, seed=0):
    """Plays and closes the environments. Returns the scores at the ends of episodes, and whether each ended a game."""
    envs.seed(seed), envs.reset()
    ends = [info for *_, infos, _ in play(envs, steps, seed) for info in infos if "terminal_observation" in info]
    envs.close()
    return np.array([info["score"] for info in ends]), np.array([info["game_over"] for info in ends])


def rows(*arguments):
    return json.loads(command("report", *arguments, "--json"))["rows"]


def outcome(call, *arguments, **named):
    try:
        return call(*arguments, **named)
    except (AttributeError, IndexError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"life_loss_info": True},
        {"episodic_life": True, "reward_clipping": False},
        {"max_num_frames_per_episode": 400, "grayscale": False, "stack_num": 1},
        {"obs_type": "ram", "frameskip": 5},
    ],
)
def test_the_same_calls_give_what_a_dummy_vec_env_gives(arguments):
    def calls(envs):
        yield envs.observation_space, envs.action_space, envs.metadata, envs.render_mode, envs.num_envs
        yield envs.seed(5), envs.reset(), list(envs.reset_infos)
        steps = play(envs, 450)
        ends = [info for *_, infos, _ in steps for info in infos if "terminal_observation" in info]
        assert len(ends) >= 3 and max(info["score"] for info in ends) >= 25
        yield steps
        for name in ("action_space", "observation_space", "render_mode", "metadata", "ale_actions", "absent"):
            yield envs.has_attr(name), [outcome(envs.get_attr, name, indices) for indices in (None, 1, [2, 0], -1, 3)]
        for name in ("get_action_meanings", "get_ram", "get_state", "render", "absent"):
            yield outcome(envs.env_method, name), outcome(envs.env_method, name, indices=[2, 1])
        yield envs.get_images(), envs.render(), [(ale.lives(), ale.getRAM()) for ale in envs.get_attr("ale")]
        envs.set_attr("level", 1), envs.set_attr("level", 2, indices=1)
        yield envs.get_attr("level"), envs.env_is_wrapped(Monitor), envs.env_is_wrapped(VecMonitor, [0])
        yield envs.env_method("set_state", envs.env_method("get_state")[0], indices=1)
        yield envs.env_method("reset", seed=9, indices=2), play(envs, 450, seed=1)
        envs.set_options({"level": 3})
        yield outcome(envs.reset)
        envs.set_options(None)
        yield envs.reset(), list(envs.reset_infos), play(envs, 5)

    def comparable(value):
        """With types, and without the clock. Under `life_loss_info` a `Monitor` reports lives, and srex whole games."""
        if isinstance(value, dict):
            left_out = {"t", "episode"} if "life_loss_info" in arguments else {"t"}
            return {key: it if key == "r" else comparable(it) for key, it in value.items() if key not in left_out}
        if isinstance(value, list | tuple):
            return list(map(comparable, value))
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, value.tobytes()
        return type(value), value

    theirs = make_vec_env("srex/Qbert-v5", 3, env_kwargs=arguments, vec_env_cls=DummyVecEnv)
    ours = srex.sb3.VecEnv("srex/Qbert-v5", 3, render_mode="rgb_array", **arguments)
    for number, (got, expected) in enumerate(zip(calls(ours), calls(theirs), strict=True)):
        is_same = comparable(got) == comparable(expected)
        assert is_same, f"the results numbered {number} differ"


def test_the_step_that_ends_a_game_has_that_games_info():
    envs = srex.sb3.VecEnv("breakout", 1)
    envs.seed(0), envs.reset()
    *_, (info,), (reset_info,) = next(step for step in play(envs, 400) if step[2][0])
    assert (info["lives"], info["game_over"], reset_info["lives"], reset_info["game_over"]) == (0, True, 5, False)
    assert info["episode_frame_number"] > 400 > reset_info["episode_frame_number"]


@pytest.mark.parametrize("stack_num", [1, 2])
def test_colour_frames_are_stacked_as_vec_frame_stack_does_and_ppo_trains(stack_num):
    arguments = {"obs_type": "rgb", "max_num_frames_per_episode": 20}
    ours = srex.sb3.VecEnv("pong", 2, stack_num=stack_num, **arguments)
    theirs = VecFrameStack(srex.sb3.VecEnv("pong", 2, stack_num=1, **arguments), stack_num)
    assert ours.observation_space == theirs.observation_space and ours.observation_space.shape[2] == 3 * stack_num
    ours.seed(0), theirs.seed(0)
    assert_equal(ours.reset(), theirs.reset())
    for (got, *_, infos, _), (expected, *_, others, _) in zip(play(ours, 7), play(theirs, 7), strict=True):
        assert_equal((got, infos[0].get("terminal_observation")), (expected, others[0].get("terminal_observation")))
    model = PPO("CnnPolicy", ours, n_steps=8, batch_size=16, n_epochs=1, device="cpu")
    before = model.policy.action_net.weight.clone()
    assert not model.learn(16).policy.action_net.weight.equal(before)


def test_a_log_is_continued_and_is_one_run():
    parts = [final_scores(srex.sb3.VecEnv(name, 2, monitor_dir="b"), seed=len(name)) for name in ("qbert", "Q*bert")]
    scores = np.concatenate([scores for scores, _ in parts])
    (row,) = rows("b")
    assert (row["seeds"], row["protocol"]) == (1, "srex sticky=0.0 frame_skip=4 reward_clipping=false")
    assert_equal(srex.load_runs("b")["score"], scores)
    assert all(len(scores) > 1 for scores, _ in parts)


def test_a_log_of_other_games_is_refused_and_kept():
    srex.sb3.VecEnv("qbert", 1, monitor_dir="b").close()
    log = Path("b/monitor.csv")
    before = log.read_bytes()
    for game, arguments in [("pong", {}), ("ALE/Qbert-v5", {}), ("qbert", {"episodic_life": True})]:
        with pytest.raises(ValueError, match=r"is the log of qbert\?sticky=0.0.*\nGive another monitor_dir"):
            srex.sb3.VecEnv(game, 1, monitor_dir="b", **arguments)
    assert log.read_bytes() == before
    for other in (b"notes", b"1\n2\n", before.replace(b",score,game_over", b"")):
        log.write_bytes(other)
        with pytest.raises(ValueError, match="another kind of log"):
            srex.sb3.VecEnv("qbert", 1, monitor_dir="b")
        assert log.read_bytes() == other


def test_logs_of_one_life_and_of_whole_games_are_two_rows():
    lives, over = final_scores(srex.sb3.VecEnv("qbert", 2, episodic_life=True, monitor_dir="b/seed0"))
    games, _ = final_scores(srex.sb3.VecEnv("ALE/Qbert-v5", 2, monitor_dir="b/seed1"))
    of_lives, of_games = rows("b")
    assert (of_lives["mean"], of_games["mean"]) == pytest.approx((lives.mean(), games.mean()))
    assert ["scores of one life, not of whole games" in row["marks"] for row in (of_lives, of_games)] == [True, False]
    assert not over.any() and "True" not in Path("b/seed0/monitor.csv").read_text()


def test_a_game_that_was_restored_is_not_a_score():
    envs = srex.sb3.VecEnv("qbert", 1, monitor_dir="b")
    envs.seed(0), envs.reset()
    while envs.step(np.array([3]))[3][0]["score"] == 0:
        pass
    (state,) = envs.env_method("get_state")
    envs.reset(), envs.env_method("set_state", state)
    scores = [info["score"] for *_, (info,), _ in play(envs, 1200) if info["game_over"]]
    assert len(scores) > 1 and list(srex.load_runs("b")["score"]) == scores[1:]


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_the_monitors_of_stable_baselines_log_the_games_score_or_are_marked():
    for folder, flags, envs in [
        ("vec", [], VecMonitor(srex.sb3.VecEnv("qbert", 2), "vec/monitor.csv")),
        ("single", ["--frame-skip=4"], make_vec_env("srex/Qbert-v5", 2, monitor_dir="single")),
    ]:
        scores, _ = final_scores(envs)
        assert rows(folder, *flags)[0]["mean"] == pytest.approx(scores.mean()) and scores.mean() > 25
    for folder, keywords in [("lives", ()), ("games", ("score", "game_over"))]:
        envs = VecMonitor(srex.sb3.VecEnv("qbert", 2, life_loss_info=True), f"{folder}/monitor.csv", keywords)
        scores, over = final_scores(envs)
        (row,) = rows(folder)
        is_score = row["mean"] == pytest.approx(scores[over].mean())
        assert (is_score, MAY_BE_CLIPPED in row["marks"]) == (bool(keywords), not keywords)
