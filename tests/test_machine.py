from pathlib import Path

import pytest

from rlbench.config.compose import compose
from rlbench.errors import InputError
from rlbench.system import machine

NO_LIMIT = 9223372036854771712
# The process's groups, and the files below the cgroup root.
LAYOUTS = {
    "a container": ("0::/\n", {"memory.max": 50_000_000}),
    "a container that sees the host's names": (
        "5:memory:/docker/abc\n",
        {"memory/memory.limit_in_bytes": 50_000_000},
    ),
    "Slurm on version 1": (
        "7:cpuset:/other\n4:cpu,memory:/slurm/job_1/step_0\n0::/\n",
        {
            "memory/memory.limit_in_bytes": NO_LIMIT,
            "memory/other/memory.limit_in_bytes": 1,
            "memory/slurm/job_1/memory.limit_in_bytes": 50_000_000,
            "memory/slurm/job_1/step_0/memory.limit_in_bytes": NO_LIMIT,
        },
    ),
    "Slurm on version 2": (
        "0::/system.slice/slurmstepd.scope/job_1/step_0/user\n",
        {
            "system.slice/memory.max": 60_000_000,
            "system.slice/slurmstepd.scope/job_1/memory.max": 50_000_000,
            "system.slice/slurmstepd.scope/job_1/step_0/user/memory.max": "max",
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_size_checks_see_a_memory_limit(layout, project, monkeypatch):
    own, limits = LAYOUTS[layout]
    Path("own").write_text(own)
    for name, limit in limits.items():
        Path("cgroup", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cgroup", name).write_text(f"{limit}\n")
    monkeypatch.setattr(machine, "OWN_CGROUPS", project / "own")
    monkeypatch.setattr(machine, "CGROUP_ROOT", project / "cgroup")
    assert machine.memory() == 50_000_000
    with pytest.raises(InputError, match=r"Lower algo\.population"):
        compose(["algo=openes", "env=cartpole", "model.hidden=[256,256]", "algo.population=100"])


def test_without_cgroups_the_memory_is_the_machines(project, monkeypatch):
    limited = machine.memory()
    monkeypatch.setattr(machine, "OWN_CGROUPS", project / "none")
    assert machine.memory() >= limited > 0
