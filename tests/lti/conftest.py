from tests.web.browsing import browser, engine, firefox_address

__all__ = ["browser", "engine", "firefox_address"]
