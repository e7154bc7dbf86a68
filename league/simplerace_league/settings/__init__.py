"""league.toml."""

from simplerace_league.settings.deadlines import parse_deadline
from simplerace_league.settings.model import Limits, Settings
from simplerace_league.settings.new_file import commented
from simplerace_league.settings.reading import FILE, map_files, parse_settings, read_keys
from simplerace_league.settings.zones import machine_zone

__all__ = [
    "FILE",
    "Limits",
    "Settings",
    "commented",
    "machine_zone",
    "map_files",
    "parse_deadline",
    "parse_settings",
    "read_keys",
]
