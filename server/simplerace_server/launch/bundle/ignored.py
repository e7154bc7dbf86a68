"""The files of secrets in a bot, which are handed in only if its author says so."""

from pathspec import GitIgnoreSpec

from simplerace_server.launch.bundle.listing import Listing, text_of

OWN_FILE = ".simpleraceignore"
OWN_FILE_BYTES = 256 * 1024
_SECRETS = GitIgnoreSpec.from_lines([".env", ".env.*"])


def secrets_in(listing: Listing) -> list[str]:
    """List the files such as `.env`, but for those that the author asks for with `!NAME`."""
    own = listing[OWN_FILE].read(OWN_FILE_BYTES) if OWN_FILE in listing else b""
    # An upload's patterns are not run, since one could take the server minutes to match.
    asked = {line.strip() for line in text_of(own).splitlines()}
    return [
        name
        for name in sorted(listing)
        if _SECRETS.match_file(name)
        if asked.isdisjoint({f"!{name}", f"!/{name}", f"!{name.rpartition('/')[2]}"})
    ]
