import pytest

from silkline.middlewares.rendering.installation import remedy
from tests.conftest import unavailable


@pytest.fixture(scope="session")
def browser():
    if steps := remedy():
        unavailable(steps)
