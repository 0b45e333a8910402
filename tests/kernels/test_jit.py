import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
from rlbench.kernels.jit import kernel

print(kernel(lambda x: x + 1)(1))
"""


def test_each_cpu_type_has_a_cache_of_its_own():
    Path("program.py").write_text(PROGRAM)
    for cpu in ({}, {"NUMBA_CPU_NAME": "generic"}, {}):
        env = os.environ | cpu | {"NUMBA_CACHE_DIR": "cache"}
        assert subprocess.check_output([sys.executable, "program.py"], env=env) == b"2\n"
    compiled = list(Path("cache").rglob("*.nbc"))
    assert len(compiled) == len({file.parent for file in compiled}) == 2
