"""What `srex.VectorEnv` promises beyond ale-py's results."""

import contextlib
import copy
import multiprocessing
import os
import pickle
import signal
import sys
import threading

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_equal
from support import play, python

import srex

# Episodes are short, and everything random is on.
BUSY = {"repeat_action_probability": 0.25, "max_num_frames_per_episode": 60, "autoreset_mode": "SameStep"}


def started(envs=3, seed=0, **arguments):
    made = srex.VectorEnv("breakout", envs, **BUSY, **arguments)
    made.reset(seed=seed)
    return made


def test_it_loads_no_torch():
    script = "import srex, sys; srex.VectorEnv('pong', 2).reset(); print('torch' in sys.modules, open('/proc/self/maps').read())"
    printed = python("-c", script)
    assert printed.startswith("False") and "_native.abi3.so" in printed and "libtorch" not in printed


def test_results_depend_on_the_seed_and_not_on_the_threads():
    expected = play(started(num_threads=1), 40)
    assert_equal(play(started(num_threads=3), 40), expected)
    assert not np.array_equal(play(started(seed=9), 40)[-1][0], expected[-1][0])
    unseeded = srex.VectorEnv("breakout", 16).reset()[1]
    assert len(set(unseeded["episode_frame_number"])) > 1


def test_a_later_step_changes_no_array_that_was_returned():
    envs, kept, copies = started(), [], []
    for _ in range(20):
        kept.append((envs.step([1, 2, 3]), envs.get_ram()))
        copies.append(copy.deepcopy(kept[-1]))
    assert any("final_obs" in result[-1] for result, _ in kept)
    assert_equal(kept, copies)


def test_send_and_recv_are_a_step():
    envs = started()
    with pytest.raises(RuntimeError, match="Call send"):
        envs.recv()
    envs.send([1, 2, 3])
    with pytest.raises(RuntimeError, match="Call recv"):
        envs.send([1, 2, 3])
    assert_equal(envs.recv(), started().step([1, 2, 3]))


def test_a_state_continues_exactly_in_any_environment():
    envs = started()
    observation, *_, info = play(envs, 20)[-1]
    states, expected = envs.get_state(), play(envs, 40)
    for other in (envs, srex.VectorEnv("breakout", 3, **BUSY)):
        assert_equal(other.set_state(states), (observation, info))
        assert_equal(play(other, 40), expected)
    assert_equal(envs.set_state([None, states[0], None])[0], [expected[-1][0][0], observation[0], expected[-1][0][2]])


def test_a_seed_gives_a_state_new_sticky_actions():
    def played(seed, sticky=0.25):
        envs = srex.VectorEnv("boxing", 3, repeat_action_probability=sticky)
        assert_equal(envs.set_state([state] * 3, seed=seed)[0], [observation] * 3)
        assert_equal(envs.get_ram(), [single.get_ram()] * 3)
        return [row.tobytes() for row in np.stack([envs.step([action] * 3)[0] for action in actions], 1)]

    single, actions = gymnasium.make("srex/Boxing-v5").unwrapped, np.random.default_rng(0).integers(18, size=60)
    (observation, _), state = single.reset(seed=9), single.get_state()
    same, new = played(None), played(0)
    assert len(set(same)) == 1 and len(set(same + new)) == 4 and len(set(played(0, sticky=0))) == 1
    assert played([2, -1, 0]) == [new[2], same[0], new[0]]
    # The new streams are part of the state.
    single.set_state(state, seed=1)
    single.set_state(single.get_state())
    assert np.stack([single.step(action)[0] for action in actions]).tobytes() == new[1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_plays_on_identically(clone):
    envs = clone(srex.VectorEnv("breakout", 3, render_mode="rgb_array", **BUSY))
    envs.reset(seed=0)
    assert_equal(play(envs, 20), play(started(), 20))
    other = clone(envs)
    assert_equal(other.render(), envs.render())
    assert_equal((play(other, 40), other.reset()), (play(envs, 40), envs.reset()))
    envs.close()
    assert clone(envs).closed and other.get_ram().shape == (3, 128)


@pytest.mark.parametrize(
    ("game", "given", "sticky"),
    [
        ("ALE/Breakout-v5", {}, 0.25),
        ("srex/Breakout-v5", {}, 0.25),
        ("BreakoutNoFrameskip-v0", {}, 0.25),
        ("BreakoutNoFrameskip-v4", {}, 0),
        ("ALE/Breakout-v5", {"repeat_action_probability": 0.0}, 0),
    ],
)
def test_an_id_has_its_own_sticky_actions(game, given, sticky):
    def last_frames(envs):
        envs.reset(seed=0)
        return play(envs, 30)[-1][0]

    found = last_frames(srex.VectorEnv(game, 2, **given))
    for other in (0, 0.25):
        expected = last_frames(srex.VectorEnv("breakout", 2, repeat_action_probability=other))
        assert np.array_equal(found, expected) == (other == sticky)


def test_an_id_with_settings_that_srex_lacks_is_refused():
    for game in ("Breakout-v4", "ALE/Breakout-ram-v5"):
        with pytest.raises(ValueError, match="or the game alone"):
            srex.VectorEnv(game, 1)


def test_the_score_is_unclipped_and_of_all_lives():
    arguments = {"autoreset_mode": "SameStep", "life_loss_info": True}
    clipped, plain = (srex.VectorEnv("ms_pacman", 1, reward_clipping=clip, **arguments) for clip in (True, False))
    assert clipped.reset(seed=0)[1]["score"] == plain.reset(seed=0)[1]["score"] == 0
    score, ends = 0, []
    for (_, _, terminated, _, info), (_, reward, *_) in zip(play(clipped, 900), play(plain, 900), strict=True):
        score += reward[0]
        assert info["score"][0] == score
        ends += [info["game_over"][0]] * int(terminated[0])
        if info["game_over"][0]:
            assert score > 100
            score = 0
    assert ends[:3] == [False, False, True]


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing():
    envs, pong, good = started(2), srex.VectorEnv("pong", 1), started(1, seed=5).get_state()[0]
    pong.reset()
    before = envs.get_state()
    wrong = {
        "is of pong": pong.get_state()[0],
        "another shape": started(1, stack_num=2).get_state()[0],
        "another mode": started(1, mode=4).get_state()[0],
        "damaged": good[:999] + bytes([good[999] ^ 1]) + good[1000:],
        "not from get_state": good[:-1],
    }
    for cause, state in wrong.items():
        with pytest.raises(ValueError, match=cause):
            envs.set_state([good, state])
    with pytest.raises(ValueError, match="1 states for 2"):
        envs.set_state([good])
    with pytest.raises(ValueError, match="a seed is -2"):
        envs.set_state([good, good], seed=-2)
    assert envs.get_state() == before


@pytest.mark.parametrize(
    "argument",
    [
        {"batch_size": 1},
        {"thread_affinity_offset": 0},
        {"continuous": True},
        {"continuous_action_threshold": 0.1},
        {"autoreset_mode": "Disabled"},
        {"img_height": 211},
        {"img_width": 0},
        {"stack_num": 0},
        {"frameskip": (2, 5)},
        {"noop_max": -1},
        {"repeat_action_probability": float("nan")},
        {"mode": 1},
        {"difficulty": 7},
        {"render_mode": "human"},
    ],
    ids=str,
)
def test_an_argument_that_cannot_be_honoured_is_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        srex.VectorEnv("breakout", 2, **argument)


def test_wrong_calls_are_refused():
    with pytest.raises(ValueError, match="Did you mean breakout"):
        srex.VectorEnv("brakeout", 1)
    envs = srex.VectorEnv("breakout", 2)
    with pytest.raises(RuntimeError, match="Call reset"):
        envs.step([0, 0])
    for wrong in ({"seed": -1}, {"seed": [1]}, {"options": {"mask": 1}}, {"options": {"reset_mask": [1, 0]}}):
        with pytest.raises(ValueError, match="seed|mask"):
            envs.reset(**wrong)
    envs.reset()
    before = envs.get_state()
    for actions in ([0, 4], [-1, 0], [0], [0.0, 1.0], [[0], [1]]):
        with pytest.raises(ValueError, match="action"):
            envs.step(actions)
    assert envs.get_state() == before
    envs.close()
    with pytest.raises(gymnasium.error.ClosedEnvironmentError):
        envs.step([0, 0])


def test_it_has_a_thread_for_each_core():
    before = set(os.listdir("/proc/self/task"))
    with contextlib.closing(srex.VectorEnv("pong", 4096)):
        # The caller is one of them.
        assert len(set(os.listdir("/proc/self/task")) - before) == len(os.sched_getaffinity(0)) - 1


def test_another_python_thread_runs_during_a_step():
    go, ran = threading.Event(), []
    long_steps = srex.VectorEnv("freeway", 1, frameskip=1000)
    long_steps.reset()
    thread, interval = threading.Thread(target=lambda: ran.append(go.wait())), sys.getswitchinterval()
    thread.start()
    # With this, a thread gets the GIL only when the other releases it.
    sys.setswitchinterval(1000)
    try:
        go.set()
        for _ in range(100):
            if not ran:
                long_steps.step([0])
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_ctrl_c_ends_a_long_reset_and_a_loop_of_steps():
    many, few = srex.VectorEnv("pong", 2_000, num_threads=1), started()
    for work in (many.reset, lambda: play(few, 1_000_000)):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            work()
    with pytest.raises(RuntimeError, match="has never been reset"):
        many.get_ram()
    few.reset(seed=0)
    assert_equal(play(few, 5), play(started(), 5))


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_use_its_copy_unless_a_step_was_under_way():
    envs, expected = started(num_threads=3), play(started(), 20)
    in_a_fork(lambda: (assert_equal(play(envs, 20), expected), envs.close()))
    in_a_fork(envs.close)
    assert_equal(play(envs, 20), expected)
    envs.send([0, 0, 0])
    in_a_fork(lambda: pytest.raises(RuntimeError, envs.recv).match("forked while a step was under way"))
    envs.recv()
