import pytest

from tests.server.harness import open_arena


@pytest.fixture
async def arena(caplog):
    """Whatever its clients do, the server must log nothing."""
    async with open_arena() as opened:
        yield opened
    assert not caplog.get_records("call") + caplog.records
