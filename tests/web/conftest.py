from tests.league.harness import season  # noqa: F401
