import pytest
from hypothesis import settings

from tests.support import server_process

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def server():
    """A real `simplerace-server`, shared by the tests that leave it running."""
    with server_process() as process:
        yield process
