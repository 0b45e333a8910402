import contextlib
import os
import shutil
import sys
from pathlib import Path

import hypothesis
import pytest

from rlbench.system import machine, startup

# Before NumPy or wandb loads. No test may reach the real W&B, or find the user's login.
for name in [name for name in os.environ if name.startswith("WANDB_")]:
    del os.environ[name]
os.environ.update(
    machine.ONE_THREAD,
    WANDB_ERROR_REPORTING="false",
    WANDB_BASE_URL="http://127.0.0.1:9",
    NETRC=os.devnull,
    PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
)
pytest.register_assert_rewrite("tests.helpers")
hypothesis.settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--store-scores",
        action="store_true",
        help="keep the scores of the presets' slow tests in experiments/results/",
    )


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collection imports every library, and the garbage collector need never visit those."""
    with startup.lasting_objects():
        return (yield)


@pytest.fixture(autouse=True, scope="session")
def one_rendered_curve():
    """Rendering curve.png is half of a tiny run's time, so later runs get a copy of the first.

    Each run still builds its own figure, and commands in other processes render theirs.
    """
    from rlbench.media import pictures

    save, rendered = pictures._save, []

    def save_or_copy(path, figure):
        if path.name != "curve.png":
            save(path, figure)
        elif rendered:
            path.write_bytes(rendered[0])
        else:
            save(path, figure)
            rendered.append(path.read_bytes())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pictures, "_save", save_or_copy)
        yield


@pytest.fixture(scope="module")
def standing_workers():
    """Worker processes that serve one run after another. They keep the modules that they load."""
    from tests.many_runs import StandingWorkers

    with contextlib.closing(StandingWorkers()) as workers:
        yield workers


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test runs in an empty project folder that holds a user's module, `mine.py`."""
    shutil.copy(Path(__file__).with_name("mine.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / ".wandb"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.delenv("RLBENCH_TRUST", raising=False)
    yield tmp_path
    sys.modules.pop("mine", None)
    for path in tmp_path.glob("*.py"):  # Another test may write a module of the same name.
        sys.modules.pop(path.stem, None)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, checks its exit status, and returns its output."""
    from rlbench.cli.main import main

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["rlbench", *map(str, arguments)])
        capsys.readouterr()
        returned, output = main(), "".join(capsys.readouterr())
        assert returned == status, output
        return output

    return run


@pytest.fixture
def server(monkeypatch):
    """A W&B stand-in on loopback, and a login to it, for commands in subprocesses."""
    from tests.wandb_server import Server

    with Server() as stand_in:
        monkeypatch.setenv("WANDB_BASE_URL", stand_in.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        yield stand_in
        stand_in.shutdown()
