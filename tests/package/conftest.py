"""The tests of the Python package. `tests/wheel` runs them on the installed wheel."""

import signal

import pytest

# A shell ignores Ctrl-C in what it starts in the background.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--parity-steps", type=int, default=200, help="how long each comparison with ale-py plays")


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
