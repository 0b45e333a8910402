import re
import shlex
from pathlib import Path

import pytest

from tests.cluster.jobs import assert_same_bits_as_local
from tests.helpers import ROOT, command

pytestmark = pytest.mark.cluster


def test_the_manuals_dask_example_gives_the_same_bits():
    section = (ROOT / "docs/clusters.md").read_text().partition("## Dask")[2]
    module, line = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    Path("my_dask.py").write_text(module)
    settings = [*shlex.split(line)[1:], "budget.iterations=3"]
    output = command(*settings, "run_dir=run")
    assert "2 executor worker(s)" in output
    assert "Traceback" not in output
    assert_same_bits_as_local("run", *(t for t in settings if not t.startswith("launcher")))
