import pytest

from tests.forged import Forge
from tests.helpers import POINT, train


@pytest.fixture
def forge():
    return Forge(train(*POINT, "run_dir=source").dir)
