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


def test_a_kernel_follows_edits_to_the_constants_and_helpers_of_other_folders():
    Path("far").mkdir()
    Path("program.py").write_text(
        "from far import helpers, numbers\n"
        "from far.numbers import NAMED\n"
        "from rlbench.kernels.jit import kernel\n"
        "print(kernel(lambda: NAMED + numbers.DOTTED + helpers.helper())())\n"
    )

    def printed(named, dotted, hidden, literal):
        Path("far/numbers.py").write_text(f"NAMED = {named}\nDOTTED = {dotted}\n")
        Path("far/hidden.py").write_text(f"import numpy\nHIDDEN = numpy.array([{hidden}])\n")
        Path("far/helpers.py").write_text(
            "from far.hidden import HIDDEN\n"
            "from rlbench.kernels.jit import inline\n"
            f"helper = inline(lambda: HIDDEN[0] + {literal})\n"
        )
        env = os.environ | {"NUMBA_CACHE_DIR": "cache"}
        return int(subprocess.check_output([sys.executable, "-B", "program.py"], env=env))

    assert printed(1, 1, 1, 1) == 4
    assert printed(2, 1, 1, 1) == printed(1, 2, 1, 1) == 5
    assert printed(1, 1, 2, 1) == printed(1, 1, 1, 2) == 5
