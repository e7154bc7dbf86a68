"""Plug-in games that are installed for one test, in this process and its children."""

import importlib
import re
import sys

import pytest

from simplerace_games import registry
from simplerace_league.sandbox import game_files
from simplerace_server.launch.starters import game_files as template_files
from simplerace_server.play.frames import frames_of


def template(name, *changes):
    """The source that `simplerace new game` writes, with each old text replaced by a new one."""
    source = template_files(name)[f"{name}_game/__init__.py"].decode()
    source = re.sub(r" +starter=.*\n", "", source)  # it is installed as one file
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    return source


def forget_games():
    importlib.invalidate_caches()
    for cached in (registry.entry_points, registry._load, frames_of, game_files.written_files):
        cached.cache_clear()
    for name in [name for name in sys.modules if name.endswith("_game") and "." not in name]:
        del sys.modules[name]


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Takes a game's name and source. With None for the source, it uninstalls the game."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def install(name, source, package=None):
        package = package or f"{name}_game"
        info = site / f"{package}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {package.replace('_', '-')}\nVersion: 1.0\n")
        points = "" if source is None else f"[simplerace.games]\n{name} = {package}:GAME\n"
        (info / "entry_points.txt").write_text(points)
        (site / f"{package}.py").write_text(source or "")
        forget_games()

    yield install
    sys.path.remove(str(site))
    forget_games()
