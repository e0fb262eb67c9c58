"""What the wheel says of itself, and the check of licences."""

import re
import runpy
import subprocess
from importlib.metadata import distribution

import pytest
from support import ROOT, command

from _srex_launcher import LITE, TRAINER

LICENCES = runpy.run_path(ROOT / "scripts/lib/srex_licences.py")
WHEEL = distribution("srex")


def test_it_is_tagged_for_the_stable_abi_and_manylinux():
    assert "Tag: cp310-abi3-manylinux_2_" in WHEEL.read_text("WHEEL")
    assert WHEEL.locate_file("srex/py.typed").exists()


def test_it_asks_for_no_torch_and_pins_nothing():
    assert not [one for one in WHEEL.requires if "torch" in one or "==" in one]


def test_the_launcher_knows_every_command():
    def commands(text):
        return set(re.findall(r"(?m)^  (\w+)  ", text.partition("Commands:")[2].partition("Options:")[0])) - {"help"}

    lite = subprocess.run(
        [WHEEL.locate_file("srex/srex-lite"), "-h"], capture_output=True, text=True, check=True
    ).stdout
    assert (commands(lite), commands(command("-h").decode())) == (set(LITE), set(LITE + TRAINER))
    assert all(name in lite for name in TRAINER)


def test_it_carries_the_notices_of_what_it_links():
    notices = WHEEL.read_text("licenses/THIRD-PARTY-NOTICES")
    assert all(words in notices for words in ("Stella", "\npyo3 ", "\ntch ", "For Zstandard software"))
    assert "GNU GENERAL PUBLIC LICENSE" in WHEEL.read_text("licenses/LICENSE")


def test_a_licence_that_does_not_combine_with_the_emulators_is_refused():
    for fine in ("MIT/Apache-2.0", "(Apache-2.0 OR MIT) AND BSD-3-Clause", "Apache-2.0 WITH LLVM-exception OR MIT"):
        assert LICENCES["combines"](fine), fine
    for licence in ("Apache-2.0", "MIT AND Apache-2.0", "(Apache-2.0 OR GPL-3.0-only) AND MIT", "MIT-like", None):
        with pytest.raises(SystemExit, match="cannot be linked"):
            LICENCES["notices"]([{"name": "crate", "license": licence}])
