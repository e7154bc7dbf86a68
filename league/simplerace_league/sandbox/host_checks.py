"""Tries the sandbox and the languages once for all leagues that run their bots alike."""

import asyncio

from simplerace_league.sandbox import languages, probe
from simplerace_league.sandbox.bubblewrap import Host


class HostChecks:
    def __init__(self) -> None:
        self._working: set[Host] = set()
        self._languages: dict[Host, list[languages.LanguageCheck]] = {}
        self._trying_languages = asyncio.Lock()

    async def sandbox_problem(self, host: Host) -> str | None:
        """Try the sandbox, unless it has worked before."""
        if _key(host) not in self._working and (problem := await probe.sandbox_problem(host)):
            return problem
        self._working.add(_key(host))
        return None

    async def find_languages(self, host: Host) -> None:
        """Note the languages that work in the league's folder."""
        async with self._trying_languages:
            if _key(host) in self._languages:
                languages.keep_languages(host, self._languages[_key(host)])
            else:
                self._languages[_key(host)] = await languages.try_languages(host)


def _key(host: Host) -> Host:
    return host._replace(league_folder=host.league_folder.parent)
