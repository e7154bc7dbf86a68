"""Real ladders: the order of bots of known strength, and how soon a new version has a rating."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import big_folder
from harness import SCRIPTS, running_server

BOTS = {"champion": "champion", "force-field": "force-field", "copy 1": "gp", "copy 2": "gp"}


def turn_on(folder: Path, matches: int) -> None:
    with (folder / "league.toml").open("a") as file:
        file.write(f"\n[ladder]\non = true\nmatches = {matches}\n")


def order(scratch: Path) -> None:
    def league(command: str, *arguments: str) -> None:
        line = [str(SCRIPTS / "simplerace"), "league", command, str(scratch / "order"), *arguments]
        subprocess.run(line, check=True, capture_output=command != "ladder")

    league("init")
    turn_on(scratch / "order", 4)
    (scratch / "parked.py").write_text("from simplerace import run\nrun(lambda s: (0, 0))\n")
    for team, bot in (BOTS | {"parked": str(scratch / "parked.py")}).items():
        league("add", team, bot)
    league("run")
    league("ladder")


def new_version(scratch: Path) -> None:
    """The ladder has just been turned on, so all 120 teams are waiting for matches too."""
    big_folder.make(scratch / "class", 120, closed=False)
    turn_on(scratch / "class", 10)
    with running_server("--league", str(scratch / "class")) as server:

        def ask(path: str, body: bytes | None = None) -> Any:
            headers = {"Authorization": f"Bearer {big_folder.token_of(7)}"}
            with urlopen(Request(server.url + path, body, headers), timeout=60) as answer:
                return json.load(answer)

        time.sleep(5)
        began = time.perf_counter()
        version = ask("/api/entries", big_folder.BOT.format(limit=5).encode())["version"]
        while time.perf_counter() - began < 300:
            for row in ask("/api/ladder")["ladder"]:
                if (row["team"], row["version"]) == ("team 7", version) and row["rating"]:
                    print(f"a new version had a rating after {time.perf_counter() - began:.0f} s")
                    return
            time.sleep(0.5)
        raise SystemExit("the new version had no rating after five minutes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in (order, new_version):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(name))
