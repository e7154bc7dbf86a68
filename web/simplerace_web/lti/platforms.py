"""The platforms that the administrator has admitted, and the key with which we sign for them."""

import asyncio
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal

from joserfc.errors import JoseError
from joserfc.jwk import RSAKey
from yarl import URL

from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically
from simplerace_protocol.validation import Strict

FILE = "lti.json"
MAX_PLATFORMS = 50
MAX_DEPLOYMENTS = 1000  # of one platform
MAX_VALUE = 2000  # characters


class Platform(Strict):
    name: str
    issuer: str
    client_id: str
    deployments: list[str]
    login_url: str
    token_url: str
    keys_url: str
    audience: str | None = None  # of our requests for access tokens, if it is not `token_url`


def is_safe_address(address: str) -> bool:
    """Whether nobody between us and this address can read or change what is sent."""
    try:
        parsed = URL(address)
        if len(address) > MAX_VALUE or not address.isprintable() or not parsed.host:
            return False
        if parsed.scheme == "http":
            return parsed.host == "localhost" or ip_address(parsed.host).is_loopback
    except ValueError:
        return False
    return parsed.scheme == "https"


def check_address(address: str) -> None:
    if not is_safe_address(address):
        cause = f"{address!r:.100} cannot be an address of a platform"
        raise UserError("bad_address", cause, "use one that begins with https://")


def checked_platform(values: object) -> Platform:
    platform = Platform.parse(values)
    for address in (platform.issuer, platform.login_url, platform.token_url, platform.keys_url):
        check_address(address)
    if len(platform.deployments) > MAX_DEPLOYMENTS:
        cause = f"a platform may have {MAX_DEPLOYMENTS:,} deployments"
        raise UserError("too_many", cause, "admit it again with those that are in use")
    for text in (platform.name, platform.client_id, platform.audience or "", *platform.deployments):
        if len(text) > MAX_VALUE or not text.isprintable():
            remedy = f"use up to {MAX_VALUE:,} printable characters"
            raise UserError("bad_value", f"{text!r:.40} cannot be a platform's value", remedy)
    return platform


class _Stored(Strict):
    format: Literal[1] = 1
    key: dict[str, Any]  # private, as a JWK
    platforms: list[Platform]


class Platforms:
    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE
        self._saving = asyncio.Lock()
        if not self._file.exists():
            key = RSAKey.generate_key(2048, {"alg": "RS256", "use": "sig"}, auto_kid=True)
            self._write(_Stored(key=dict(key.as_dict(private=True)), platforms=[]))
        try:
            self._stored = _Stored.model_validate_json(self._file.read_text("utf-8-sig"))
            self.key = RSAKey.import_key(self._stored.key)
        except (ValueError, JoseError):  # whose message may quote the private key
            raise UserError(
                "bad_file",
                f"{self._file} is damaged, or a newer simplerace wrote it",
                "restore it from a backup, or delete it and admit the platforms again",
            ) from None

    @property
    def admitted(self) -> list[Platform]:
        return self._stored.platforms

    def find(self, issuer: str, client_id: str) -> Platform | None:
        found = (each for each in self.admitted if each.issuer == issuer)
        return next((each for each in found if each.client_id == client_id), None)

    async def admit(self, platform: Platform) -> None:
        """Add a platform, in place of any with its issuer and client ID."""
        await self._change(lambda: [*self._others(platform), platform])

    async def remove(self, platform: Platform) -> None:
        await self._change(lambda: self._others(platform))

    def _others(self, platform: Platform) -> list[Platform]:
        same = self.find(platform.issuer, platform.client_id)
        return [each for each in self.admitted if each is not same]

    async def _change(self, new_list: Callable[[], list[Platform]]) -> None:
        async with self._saving:
            stored = self._stored.model_copy(update={"platforms": new_list()})
            if len(stored.platforms) > MAX_PLATFORMS:
                raise UserError("too_many", f"{MAX_PLATFORMS} platforms is the most", "remove one")
            await asyncio.to_thread(self._write, stored)
            self._stored = stored

    def _write(self, stored: _Stored) -> None:
        write_atomically(self._file, stored.model_dump_json(indent=2).encode(), private=True)
