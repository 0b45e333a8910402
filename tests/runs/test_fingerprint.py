import sys
from pathlib import Path
from types import ModuleType

import pytest

from rlbench.config.compose import compose
from rlbench.runs import fingerprint
from rlbench.runs.folder import RunFolder
from rlbench.usercode import lookup
from tests.helpers import BRIEF, POINT, train

CELL = """
import gymnasium
from tests.odd import Coin

PRIZES = {"right": 1}

def bonus():
    return 0

class Game(Coin):
    def paid(self, action, side):
        return sum(PRIZES["right"] + bonus() for _ in range(2))

gymnasium.registry["Game-v0"] = gymnasium.envs.registration.EnvSpec("Game-v0", Game)
"""


@pytest.mark.parametrize("naming", ["env.entry_point=__main__:Game", "env.id=Game-v0"])
def test_a_class_from_a_cell_is_told_from_its_edited_self(naming, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    monkeypatch.setitem(sys.modules["gymnasium"].registry, "Game-v0", None)
    settings = ["env=gym", naming, "algo.population=4", "budget.iterations=1", *BRIEF]
    exec(CELL, vars(notebook))
    first = train(*settings)
    exec("\n\n" + CELL, vars(notebook))
    assert train(*settings) == first
    for old, new in (("range(2)", "range(3)"), ("return 0", "return 5"), (": 1}", ": 2}")):
        exec(CELL.replace(old, new), vars(notebook))
        with pytest.raises(ValueError, match=r"code has changed.*Game"):
            train(*settings)


def test_a_module_that_is_edited_but_not_reloaded_does_not_pass_for_the_new_one():
    settings = compose([*POINT, "launcher=local"]).settings
    with lookup.inside("."):
        fingerprint.of(settings)
        Path("mine.py").write_text(Path("mine.py").read_text() + "EDITED = True\n")
        stale = fingerprint.of(settings)
        del sys.modules["mine"]
        assert fingerprint.changes(stale, fingerprint.of(settings)) == ["module mine"]


@pytest.mark.parametrize(
    ("folder", "record", "own"),
    [("env/site-packages", None, False), ("target", "big/__init__.py", False), ("src", "x", True)],
)
def test_an_installed_package_is_left_out_wherever_it_lies(folder, record, own, monkeypatch):
    settings = compose(POINT).settings
    Path(folder, "big").mkdir(parents=True)
    Path(folder, "big", "__init__.py").touch()
    if record:
        Path(folder, "big-1.0.dist-info").mkdir()
        Path(folder, "big-1.0.dist-info", "RECORD").write_text(f"{record},sha256=0,0\n")
    monkeypatch.syspath_prepend(Path(folder).absolute())
    Path("mine.py").write_text("import big\n")
    with lookup.inside("."):
        assert ("module big" in fingerprint.of(settings)) == own


def test_the_environments_code_is_told_from_the_rest():
    strategy = ["algo=es", "algo.strategy._target_=mine.Elite", "budget.iterations=1", *BRIEF]
    built_in = RunFolder(train("env=pendulum", *strategy).dir).record()
    assert ("module mine" in built_in["code"], built_in["env_code"]) == (True, {})
    own = RunFolder(train(*POINT).dir).record()
    assert own["env_code"] == {"module mine": own["code"]["module mine"]}
