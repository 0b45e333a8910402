import subprocess

import pytest

from tests.cluster import hosts
from tests.cluster.jobs import wait_for_idle_hosts


@pytest.fixture(autouse=True)
def idle_cluster():
    if not hosts.SWITCH.exists():
        pytest.fail("These tests run inside a cluster of their own: use `make test-cluster`.")
    wait_for_idle_hosts()
    yield
    for host in hosts.HOSTS:
        hosts.plug(host, "direct")
    subprocess.run(["scancel", f"--user={hosts.USER}"], check=True)
