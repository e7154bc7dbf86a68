from tests.league.harness import season, unordered_rows  # noqa: F401
from tests.web.browsing import browser, chromium, new_page, shared_chromium  # noqa: F401
