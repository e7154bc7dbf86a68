"""league.toml."""

from simplerace_league.settings.deadlines import parse_deadline
from simplerace_league.settings.fields import Section, declared
from simplerace_league.settings.file import commented, map_files, parse_settings
from simplerace_league.settings.migration import OLD_FILE, upgraded
from simplerace_league.settings.model import Limits, Settings
from simplerace_league.settings.text import FILE, read_keys

__all__ = [
    "FILE",
    "OLD_FILE",
    "Limits",
    "Section",
    "Settings",
    "commented",
    "declared",
    "map_files",
    "parse_deadline",
    "parse_settings",
    "read_keys",
    "upgraded",
]
