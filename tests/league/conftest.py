from tests.league.harness import season, unordered_rows  # noqa: F401
