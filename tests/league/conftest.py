from tests.league.harness import season, unordered_rows  # noqa: F401
from tests.league.terms import make_term  # noqa: F401
