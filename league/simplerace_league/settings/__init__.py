"""league.toml."""

from simplerace_league.settings.deadlines import parse_deadline
from simplerace_league.settings.file import FILE, read_keys
from simplerace_league.settings.migration import OLD_FILE, upgraded
from simplerace_league.settings.model import Limits, Settings
from simplerace_league.settings.new_file import commented
from simplerace_league.settings.reading import map_files, parse_settings

__all__ = [
    "FILE",
    "OLD_FILE",
    "Limits",
    "Settings",
    "commented",
    "map_files",
    "parse_deadline",
    "parse_settings",
    "read_keys",
    "upgraded",
]
