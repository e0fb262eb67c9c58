"""What the launcher answers before libtorch is fetched, against the binary's own answers."""

import os
import re
import shlex
import subprocess

import pytest

from _srex_launcher import TRAINER
from _srex_launcher.usage import store, stored_answer

SREX = os.path.join(os.environ["CARGO_TARGET_DIR"], "release/srex")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usage") / "answers"
    store(SREX, TRAINER, folder)
    return folder


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train --no-such-flag", "'--no-such-flag'"),
        ("train --seed=1 -x", "'-x'"),
        ("train --frames --seed 1", "value is required for '--frames"),
        ("train --game", "value is required for '--game"),
        ("train venture", "'venture'"),
        ("eval --json", "<DIR|WEIGHTS>"),
        ("bench emulator", "'emulator'"),
        ("bench env --batch 1", "'--batch'"),
    ],
)
def test_a_mistake_is_refused_as_the_binary_refuses_it(answers, line, words):
    answer = stored_answer(line.split(), answers)
    real = subprocess.run([SREX, *line.split()], capture_output=True, text=True, check=False)
    assert answer.is_mistake and words in answer.text and real.returncode == 2 and words in real.stderr


@pytest.mark.parametrize("line", ["train --seed 1 --help", "help bench env", "options help", "completions zsh"])
def test_help_and_completions_are_the_binarys(answers, line):
    real = subprocess.run([SREX, *line.split()], capture_output=True, text=True, check=True).stdout
    assert stored_answer(line.split(), answers) == (real, False)


def test_every_example_goes_on_to_the_trainer(answers):
    helps = [file.read_text() for file in answers.iterdir() if not file.name.endswith("-completions")]
    # A long example is wrapped.
    helps = [re.sub(r"\n  +(?!srex |SREX_| )", " ", text.replace("\\\n", "\n")) for text in helps]
    examples = [line.split("  ")[0] for text in helps for line in re.findall(r"(?m)^  srex ([^|>\n]*)", text)]
    examples += ["config -- -odd.toml", "config a b c", "eval help", "train --seed=1 --run-dir help"]
    assert len(examples) > 30
    for example in examples:
        if not example.startswith("completions"):
            assert stored_answer(shlex.split(example), answers) is None, example
