"""The cache, with a real pip that fetches small wheels from a folder."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT

from _srex_launcher.cache import Cache, SetupError, interpreter, python_tag, site_packages
from _srex_launcher.libtorch import installation_command, loads
from _srex_launcher.pip_settings import pip_variables

PYTHON = Path(sys.executable)


def offer(folder, version, megabytes=0):
    """Writes a wheel with one library in `folder`, and beside it the list `tiny` that pins it."""
    wheel, info = folder / f"tiny_torch-{version}-py3-none-any.whl", f"tiny_torch-{version}.dist-info"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tiny/lib.so", version + " " * (megabytes << 20))
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny-torch\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    (folder / "tiny.txt").write_text(f"tiny-torch=={version} \\\n    --hash=sha256:{digest}\n")
    return wheel


def library(entry):
    return site_packages(entry) / "tiny/lib.so"


@pytest.fixture(scope="session")
def bare_entry(tmp_path_factory):
    """An entry with only pip, which takes seconds to install."""
    cache = Cache(Path())
    cache.root = tmp_path_factory.mktemp("bare")
    cache.scratch = cache.root / "scratch"
    with cache.locked():
        cache.make_interpreter(cache.root / "entry", PYTHON)
    return cache.root / "entry"


@pytest.fixture
def cache(tmp_path, monkeypatch, bare_entry):
    for name in [name for name in os.environ if name.startswith(("PIP_", "XDG_"))]:
        monkeypatch.delenv(name)
    variables = {"SREX_CACHE": tmp_path / "my cache", "HOME": tmp_path, "PIP_NO_INDEX": 1}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    shutil.copytree(bare_entry, tmp_path / f"my cache/tiny-{python_tag()}", symlinks=True)
    offer(tmp_path, "1")
    return Cache(tmp_path)


@pytest.mark.parametrize("source", ["variables", "file"])
def test_settings_for_the_users_own_environment_do_not_apply(cache, tmp_path, monkeypatch, source):
    (tmp_path / "other.txt").write_text("tiny-torch==0\n")
    settings = dict.fromkeys(["target", "prefix", "root"], tmp_path / "users")
    settings |= dict.fromkeys(["constraint", "requirement"], (tmp_path / "other.txt").as_uri())
    settings |= dict.fromkeys(["user", "require-virtualenv", "dry-run"], 1) | {"no-binary": ":all:", "python": "/none"}
    if source == "file":
        (tmp_path / ".pip").mkdir()
        (tmp_path / ".pip/pip.conf").write_text("[global]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
    else:
        for key, value in settings.items():
            monkeypatch.setenv("PIP_" + key.upper().replace("-", "_"), str(value))
    assert library(cache.environment("tiny", PYTHON)).read_text() == "1"
    assert not (tmp_path / "users").exists()


def test_the_index_of_the_users_virtual_environment_applies(cache, tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_FIND_LINKS")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (tmp_path / "venv/pip.conf").write_text(f"[install]\nfind-links =\n    {tmp_path.as_uri()}\n")
    subprocess.run(fetch_command(tmp_path, interpreter(tmp_path / "venv")), check=True)
    assert library(cache.find("tiny", "tiny-*")).read_text() == "1"


def fetch_command(pins, python=PYTHON):
    code = f"""import sys; sys.path.insert(0, {str(ROOT / "python")!r})
from _srex_launcher.cache import Cache, Path
Cache(Path(sys.argv[1])).environment("tiny", Path(sys.executable))"""
    return [python, "-c", code, pins]


def test_settings_win_over_each_other_as_in_pip(cache, tmp_path, monkeypatch):
    (tmp_path / ".pip").mkdir()
    (tmp_path / ".pip/pip.conf").write_text("[global]\nproxy=user\nretries=1\ntimeout=1\n[install]\nindex_url=user\n")
    (tmp_path / "pip.conf").write_text("[global]\nindex-url=venv\nretries=2\ntimeout=2\n")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PIP_TIMEOUT", "3")
    names = ["PIP_PROXY", "PIP_INDEX_URL", "PIP_RETRIES", "PIP_TIMEOUT"]
    assert [pip_variables()[name] for name in names] == ["user", "user", "2", "3"]
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert [pip_variables().get(name) for name in names] == [None, None, None, "3"]
    monkeypatch.delenv("PIP_CONFIG_FILE")
    (tmp_path / "pip.conf").write_text("no section")
    with pytest.raises(SetupError, match="pip.conf"):
        cache.environment("tiny", PYTHON)


def test_the_command_that_installs_another_build_has_only_those_settings(cache, monkeypatch):
    monkeypatch.setenv("PIP_CONSTRAINT", "constraints.txt")
    words = shlex.split(installation_command(cache, "cu126"))
    start = words.index("&&") + 1
    printed = subprocess.run([*words[start : start + 2], shutil.which("env")], capture_output=True, check=True).stdout
    assert b"PIP_NO_INDEX=1" in printed and b"PIP_CONSTRAINT" not in printed


def test_an_entry_is_complete_only_with_its_files(cache):
    entry = cache.root / f"tiny-{python_tag()}"
    cache.markers("tiny", entry)[0].touch()
    for _ in ["it is only marked as complete", "it has lost its library"]:
        assert cache.find("tiny", "tiny-*") is None
        assert library(cache.environment("tiny", PYTHON)).read_text() == "1"
        assert cache.find("tiny", "tiny-*") == entry
        library(entry).unlink()


def test_nothing_is_deleted_before_its_replacement_has_arrived(cache, tmp_path):
    entry, first = cache.environment("tiny", PYTHON), (tmp_path / "tiny.txt").read_text()
    interpreter(entry).unlink()
    interpreter(entry).symlink_to(tmp_path / "deleted")
    offer(tmp_path, "2").unlink()
    with pytest.raises(SetupError, match="pip could not fetch"):
        cache.environment("tiny", PYTHON)
    (tmp_path / "tiny.txt").write_text(first)
    assert cache.find("tiny", "tiny-*") == entry and library(entry).read_text() == "1"

    offer(tmp_path, "2")
    assert library(cache.environment("tiny", PYTHON)).read_text() == "2"
    (tmp_path / "tiny.txt").write_text(first)
    assert cache.find("tiny", "tiny-*") is None


@pytest.mark.parametrize("size", ["4k", "1m", "40m"], ids=["in venv", "in ensurepip", "in pip"])
def test_a_full_disk_is_named(cache, tmp_path, size):
    private_mounts = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], check=False).returncode != 0:
        pytest.skip("this system allows no private mounts")
    offer(tmp_path, "1", megabytes=50)
    copy = 'cp -a "$SREX_CACHE.bare/." "$SREX_CACHE" &&' if size == "40m" else ""
    shutil.copytree(cache.root, f"{cache.root}.bare", symlinks=True)
    script = f'mount -t tmpfs -o size={size} none "$SREX_CACHE" && {copy} exec "$@"'
    command = [*private_mounts, "sh", "-c", script, "sh", *fetch_command(tmp_path)]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "SetupError: the disk is full" in said and ("srex: fetching" in said) == (size == "40m"), said


def test_a_libtorch_loads_only_if_it_has_every_symbol_that_the_program_needs(tmp_path):
    def build(name, source, *flags):
        subprocess.run(["c++", "-x", "c++", "-", "-o", tmp_path / name, *flags], input=source, text=True, check=True)

    (tmp_path / "lib").mkdir()
    build("lib/libtorch_cpu.so", "void needed() {}", "-shared")
    build("srex", "void needed(); int main() { needed(); }", f"-L{tmp_path}/lib", "-ltorch_cpu")
    assert loads(tmp_path, tmp_path / "srex")
    build("lib/libtorch_cpu.so", "void another() {}", "-shared")
    assert loads(tmp_path, None) and not loads(tmp_path, tmp_path / "srex")
