"""Installed packages that lie among a bot's files, and are of no use on another machine."""

import re
from pathlib import PurePosixPath

from simplerace_protocol.errors import UserError
from simplerace_server.launch.bundle.listing import Listing, check_limits
from simplerace_server.launch.bundle.manifest import MANIFEST, Manifest

_MARK = re.compile(r"(.*/)?(pyvenv\.cfg|conda-meta/[^/]+)")
_PARTS_OF_A_VENV = re.compile(
    r"pyvenv\.cfg$|lib64($|/)|lib/python\d|Lib/site-packages/|(bin|Scripts|[Ii]nclude|share)/"
)


def environments(listing: Listing) -> dict[str, str]:
    """For each file that belongs to a virtual or conda environment, that environment's folder."""
    roots = {found[1] or "" for name in listing if (found := _MARK.fullmatch(name))}
    # After `python -m venv .` the bot's own files lie among the environment's.
    own = (name for name in listing if name.endswith((".py", MANIFEST)))
    mixed = {name[: name.rfind("/") + 1] for name in own}
    mixed = {root for root in roots & mixed if f"{root}pyvenv.cfg" in listing}
    found_in = {}
    for name in listing if roots else ():
        for end in (0, *(slash.end() for slash in re.finditer("/", name))):
            root = name[:end]
            if root in roots and (root not in mixed or _PARTS_OF_A_VENV.match(name, end)):
                found_in[name] = root
                break
    return found_in


def without_environments(listing: Listing, manifest: Manifest) -> Listing:
    """What is to be handed in. An environment stays only if bot.toml uses it."""
    roots = environments(listing)
    used = {
        root
        for root in set(roots.values())
        if manifest.mentions(rf"(?<![\w.-]){re.escape((root or 'bin/')[:-1])}[/\\]")
    }
    kept = {}
    for name, member in listing.items():
        if roots.get(name) in used and member.is_link:
            raise UserError(
                "local_environment",
                f"{MANIFEST} uses the environment in {roots[name] or '.'!r:.60}, which works "
                "only on your machine",
                'start the bot with plain "python" instead',
            )
        is_npm_link = member.is_link and "node_modules/.bin/" in name
        if (name not in roots or roots[name] in used) and not is_npm_link:
            kept[name] = member
    return _without_unused_modules(kept, manifest)


def _without_unused_modules(listing: Listing, manifest: Manifest) -> Listing:
    """A league builds with no network, so node_modules stays if it fits or could be needed."""
    own = {name: each for name, each in listing.items() if "node_modules" not in name.split("/")}
    has_javascript = any(PurePosixPath(name).suffix in (".js", ".mjs", ".cjs") for name in own)
    if manifest.script and not has_javascript:
        try:
            check_limits(listing)
        except UserError:
            return own
    return listing
