"""The list of languages, and the setting `toolchains`."""

import asyncio
import re
from contextlib import closing, suppress

import pytest

from simplerace_bots import builtin
from simplerace_league import service
from simplerace_league.sandbox import languages, probe
from simplerace_league.sandbox.bubblewrap import Host, toolchain_folders
from simplerace_league.sandbox.languages import LanguageCheck, Sample
from simplerace_league.settings import Limits
from simplerace_protocol.errors import UserError
from simplerace_server.clock import Clock
from simplerace_server.launch.starters import LANGUAGES
from simplerace_web.league_pages import handout_page
from tests.league import ops
from tests.league.harness import Season, needs_sandbox

COMPILER = '#!/bin/sh\ncase $1 in -v) echo "toyc 4.2";; bad) echo "no linker"; exit 1;; esac\n'


@pytest.fixture
def toolchain(tmp_path, monkeypatch):
    folder = tmp_path / "toy"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/toyc").write_text(COMPILER)
    for each in (folder, folder / "bin", folder / "bin/toyc"):
        each.chmod(0o777)
    monkeypatch.setattr(languages, "SAMPLES", {"Toy": Sample("a", "", "toyc a", "toyc -v")})
    return folder


def host_with(folder, *toolchains):
    needs_sandbox()
    (folder / "league").mkdir(exist_ok=True)
    return Host(True, None, Limits(), folder / "league", tuple(map(str, toolchains)))


async def test_a_language_is_found_only_with_its_toolchain(tmp_path, toolchain):
    without, with_it = host_with(tmp_path), host_with(tmp_path, toolchain)
    assert await languages.try_languages(without) == [LanguageCheck("Toy", None, None)]
    assert await languages.try_languages(with_it) == [LanguageCheck("Toy", "toyc 4.2", None)]
    assert languages.known_languages(with_it) == {"Toy": "toyc 4.2"}
    assert languages.known_languages(without) == {}


async def test_a_compiler_that_fails_is_not_listed_and_is_quoted(tmp_path, toolchain):
    languages.SAMPLES["Toy"] = Sample("a", "", "toyc bad", "toyc -v")
    (attempt,) = await languages.try_languages(host_with(tmp_path, toolchain))
    assert attempt.tool is None and "no linker" in attempt.problem


async def test_a_toolchain_is_read_only_and_what_is_beside_it_is_hidden(tmp_path, toolchain):
    (tmp_path / "private").touch()
    script = f"import os; print(os.listdir('{tmp_path}')); open('{toolchain}/bin/toyc', 'w')"
    output, _ = await probe.try_script(script, host_with(tmp_path, toolchain))
    assert "['toy']" in output and "Read-only file system" in output


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("toy", "not a full path"),
        ("{}/missing", "not a folder"),
        ("{}", "a league's files"),
        ("{}/league", "a league's files"),
        ("{}/link", "a league's files"),
        ("~", "whole home folder"),
        ("{}/toy/bin", "has no folder bin"),
        ("~/.cargo", "rustc --print sysroot"),
    ],
)
def test_a_wrong_toolchain_is_refused(tmp_path, toolchain, monkeypatch, name, problem):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home/.cargo/bin").mkdir(parents=True)
    (tmp_path / "home/.cargo/bin/rustup").touch()
    (tmp_path / "league").mkdir()
    (tmp_path / "link").symlink_to("league")
    with pytest.raises(UserError, match=problem):
        toolchain_folders([name.format(tmp_path)], tmp_path / "league")


async def test_a_running_league_finds_its_languages_for_the_pages(tmp_path, toolchain, monkeypatch):
    needs_sandbox()
    monkeypatch.setattr(service, "LANGUAGES_SECONDS", 0.01)
    with closing(Season(tmp_path / "league", toolchains=[str(toolchain)])) as season:
        assert "can build" not in handout_page(season, None)
        with closing(service.Service(season, builtin.command, Clock())) as running:
            playing = asyncio.create_task(running.play_until_cancelled())
            while not season.do(ops.public_settings).languages:
                await asyncio.sleep(0.02)
            playing.cancel()
            with suppress(asyncio.CancelledError):
                await playing
        assert "can build and run <b>Toy</b> (toyc 4.2)." in handout_page(season, None)


@pytest.mark.parametrize(
    ("entry", "found", "offered"),
    [
        pytest.param({}, ["Python", "Java", "Perl"], {"python", "java"}, id="some"),
        pytest.param({}, ["Python"], {"python"}, id="one"),
        pytest.param({}, [], set(LANGUAGES), id="not-yet-tried"),
        pytest.param({"entry": "connected"}, ["Python"], set(LANGUAGES), id="run-at-home"),
    ],
)
def test_the_task_offers_the_starters_that_can_be_entered(tmp_path, entry, found, offered):
    with closing(Season(tmp_path / "league", **entry)) as season:
        checks = [LanguageCheck(each, "1.0", None) for each in found]
        languages.keep_languages(Host.of(season.settings, season.folder), checks)
        page = handout_page(season, None)
    assert set(re.findall(r"/starters/(\w+)\.zip", page)) == offered
    assert "only in Python" not in page
