from tests.league.harness import season, unordered_rows  # noqa: F401
from tests.web.browsing import (  # noqa: F401
    browser,
    engine,
    firefox_address,
    new_page,
    shared_browser,
    shared_playwright,
)
