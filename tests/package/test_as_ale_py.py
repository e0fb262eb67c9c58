"""`srex.VectorEnv` gives what `ale_py.AtariVectorEnv` does."""

import inspect
import itertools

import ale_py
import gymnasium
import numpy as np
import pytest
from support import random_actions

import srex

GAMES = "asterix berzerk breakout frostbite gravitar montezuma_revenge ms_pacman pong qbert space_invaders".split()  # noqa: SIM905


def assert_close(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert np.abs(ours.astype(np.int16) - theirs).max(initial=0) <= 1


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_same_reset(ours, theirs):
    assert_close(ours[0], theirs[0])
    assert ours[1].keys() == theirs[1].keys() | {"score", "game_over", "game_reward"}
    for key in theirs[1]:
        assert_same(ours[1][key], theirs[1][key])


def compare(game, steps, envs=1, seed=None, **arguments):
    """Plays both, and returns how many rewards, terminations and truncations there were."""
    ours, theirs = srex.VectorEnv(game, envs, **arguments), ale_py.AtariVectorEnv(game, envs, **arguments)
    for space in ("observation_space", "single_observation_space", "action_space", "single_action_space"):
        assert getattr(ours, space) == getattr(theirs, space)
    assert_same_reset(ours.reset(seed=seed), theirs.reset(seed=seed))
    counts = np.zeros(3, int)
    for actions in random_actions(ours, steps):
        (observation, *numbers, info), (expected, *expected_numbers, expected_info) = (
            ours.step(actions),
            theirs.step(actions),
        )
        for pair in zip(numbers, expected_numbers, strict=True):
            assert_same(*pair)
        counts += np.count_nonzero(numbers, axis=1)
        ended = numbers[1] | numbers[2]
        # ale-py's last frame of an episode is an earlier one, so another test checks ours.
        if ours.autoreset_mode.value == "NextStep":
            expected[ended, -1] = observation[ended, -1]
        elif ended.any():
            was_reset = ended & ~observation[:, 0].any(axis=(1, 2))
            final, expected_final = info.pop("final_obs"), expected_info.pop("final_obs")
            assert_close(final[was_reset, :-1], expected_final[was_reset, :-1])
            assert_same(final[~was_reset], observation[~was_reset])
        assert_same_reset((observation, info), (expected, expected_info))
    return counts


def test_the_arguments_and_defaults_are_the_same():
    def defaults(kind):
        return [(it.name, it.kind, it.default) for it in inspect.signature(kind).parameters.values()]

    assert defaults(srex.VectorEnv)[:-4] == defaults(ale_py.AtariVectorEnv)


@pytest.mark.parametrize("game", GAMES)
def test_a_game_plays_the_same(game, pytestconfig):
    steps, counts = pytestconfig.getoption("parity_steps"), 0
    if game in ("ms_pacman", "space_invaders"):
        steps *= 2  # A life lasts longer.
    for mode, life, fire in itertools.product(["NextStep", "SameStep"], [False, True], [False, True]):
        arguments = {"autoreset_mode": mode, "episodic_life": life, "use_fire_reset": fire}
        # The cap falls inside a step.
        counts += compare(game, steps, noop_max=0, max_num_frames_per_episode=steps * 3 + 101, **arguments)
    rewards, terminations, truncations = counts
    assert terminations + truncations >= 8 and (terminations > 0 or game == "pong"), counts
    assert rewards > 0 or game in ("gravitar", "montezuma_revenge"), counts


@pytest.mark.parametrize(
    ("game", "arguments"),
    [
        ("breakout", {"repeat_action_probability": 0.25, "life_loss_info": True, "autoreset_mode": "SameStep"}),
        ("asterix", {"reward_clipping": False, "img_height": 64, "img_width": 48, "grayscale": False, "stack_num": 2}),
        ("skiing", {"full_action_space": True, "maxpool": False, "frameskip": 3}),
        ("pong", {"img_height": 210, "img_width": 160, "frameskip": 1, "stack_num": 1}),
    ],
)
def test_a_seed_gives_the_same_no_ops_and_sticky_actions_under_other_arguments(game, arguments):
    assert compare(
        game, 200, envs=2, seed=5, max_num_frames_per_episode=750 if game != "pong" else 90, **arguments
    ).any()


def test_a_partial_reset_is_the_same():
    results = []
    for envs in (srex.VectorEnv("breakout", 3), ale_py.AtariVectorEnv("breakout", 3)):
        envs.reset(seed=np.array([7, 1, 3]))
        envs.step(np.array([1, 2, 3]))
        results.append(envs.reset(seed=11, options={"reset_mask": np.array([False, True, True])}))
    assert_same_reset(*results)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_last_frame_the_ram_and_a_variant_are_those_of_the_bare_emulator(mode):
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(ale_py.roms.get_rom_path("freeway"))
    ale.setMode(3)
    ale.setDifficulty(1)
    ale.reset_game()
    ale.reset_game()
    arguments = {"img_height": 210, "img_width": 160, "noop_max": 0, "max_num_frames_per_episode": 39}
    envs = srex.VectorEnv("freeway", 1, mode=3, difficulty=1, autoreset_mode=mode, **arguments)
    envs.reset()
    screens = []
    for frames in [4] * 9 + [3]:
        assert_same(envs.get_ram()[0], ale.getRAM())
        observation, _, _, truncated, info = envs.step([1])
        for _ in range(frames):
            ale.act(ale_py.Action.UP)
            screens.append(ale.getScreenGrayscale())
    assert truncated[0]
    assert_same(info.get("final_obs", observation)[0, -1], np.maximum(*screens[-2:]))


def test_every_id_of_ale_py_has_its_twin():
    def of_namespace(name):
        return {spec.name: spec.kwargs for spec in gymnasium.registry.values() if spec.namespace == name}

    assert len(of_namespace("srex")) == 104 and of_namespace("srex") == of_namespace("ALE")
