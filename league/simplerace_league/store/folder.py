"""A league's folder: its settings, database and entries. Several processes may have it open."""

import hashlib
import json
import logging
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from simplerace_games import find_game
from simplerace_games.registry import Origin
from simplerace_league import settings
from simplerace_league.contest.entries import why_no_new_team
from simplerace_league.contest.standings import Rankings
from simplerace_league.course.deadlines import Deadlines
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import LateRules, Milestone
from simplerace_league.people.callers import Caller, NotAllowed
from simplerace_league.people.names import TeamName, by_name, find_name
from simplerace_league.people.students import Student, find_student
from simplerace_league.records import LadderRules, RunSettings, Status, Team
from simplerace_league.settings import Settings, parse_settings
from simplerace_league.store import migrations, summaries
from simplerace_league.store.database import Database
from simplerace_league.store.migrations import marks_of_version_3
from simplerace_league.store.milestones import Stored, course_of
from simplerace_league.store.people import People
from simplerace_league.store.reading import Reader
from simplerace_league.store.writing import Writer
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra
from simplerace_protocol.files import replacing, write_atomically

log = logging.getLogger(__name__)

DATABASE = "league.sqlite"
ENTRIES = "entries"
DOWNLOADS = ".downloads"  # what the server has made for an organiser, and keeps for a while


def create(folder: Path, chosen: Settings, seed: int) -> None:
    """A league.toml that is already there is kept."""
    if (folder / DATABASE).exists():
        raise UserError("exists", f"{folder} already holds a league", "choose another folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ENTRIES).mkdir(mode=0o700, exist_ok=True)
    if not (folder / settings.FILE).exists():
        (folder / settings.FILE).write_text(settings.commented(chosen), encoding="utf-8")
    with replacing(folder / DATABASE, private=True) as draft, closing(Database(draft)) as db:
        migrations.create(db)
        with db.writing():
            Writer(db).set_metadata("seed", hex(seed))
            Writer(db).set_metadata("origin", Origin.of(find_game(chosen.game)))
        db.rows("PRAGMA journal_mode = WAL")


def metadata_in(folder: Path) -> dict[str, Any]:
    """Read a league's metadata without opening the league."""
    with closing(Database(folder / DATABASE)) as db:
        return _metadata(db)


def _metadata(db: Database) -> dict[str, Any]:
    return {key: json.loads(value) for key, value in db.rows("SELECT * FROM metadata")}


def settings_files(folder: Path) -> list[Path]:
    """List league.toml and its maps. A built-in map has no file."""
    keys = settings.read_keys((folder / settings.FILE).read_bytes())
    paths = (folder / name for name in (settings.FILE, *settings.map_files(keys)))
    return [path for path in paths if path.is_file()]


def _stamps(folder: Path, names: Iterable[str]) -> dict[str, object]:
    """For each file, a value that changes with it, and is cheaper to get than its bytes."""
    stamps: dict[str, object] = dict.fromkeys(names)
    for name in stamps:
        with suppress(OSError, ValueError):  # a built-in map has no file
            found = (folder / name).stat()
            stamps[name] = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return stamps


def _ladder_rules(chosen: Settings, fixed: dict[str, Any]) -> LadderRules | None:
    """The close fixes whether the ladder chooses the finalists, and if so, its rules."""
    if fixed.get("ladder_rules"):
        return LadderRules(**fixed["ladder_rules"])
    rules = chosen.ladder_rules
    return rules._replace(chooses_finalists=False) if rules and fixed else rules


class League:
    settings: Settings

    def __init__(
        self,
        folder: Path,
        now: Callable[[], float] = time.time,
        builtin_bots: Callable[[str], Collection[str]] | None = None,
    ) -> None:
        """`builtin_bots` names those of a game, so that league.toml can be checked."""
        if not (folder / DATABASE).is_file():
            raise UserError(
                "not_a_league", f"{folder} is not a league", "make one first", operation="init"
            )
        self.folder = folder.resolve()
        self.now = now
        self._builtin_bots = builtin_bots
        self.db = Database(self.folder / DATABASE)
        self.write = Writer(self.db)
        self.people = People(self.db)
        self._settings_text: bytes | None = None
        self._maps: dict[str, object] = {}
        self._reloading = threading.Lock()
        try:
            file = self.folder / settings.FILE
            if migrations.version_of(self.db) == 1 and not file.read_bytes().strip():
                file.write_text("format = 1\n")  # release 1.0.0 took that for the defaults
            migrations.migrate(self.db)
            self.reload_settings()
            self._upgrade_settings()
            self._finish_migration()
            self.id: str = self.metadata()["id"]  # secret, since the staff's seed is made from it
            # It tells this league from others on the host, and from a copy of itself.
            identity = f"{self.id} {self.folder}".encode(errors="replace")
            self.public_id = hashlib.sha256(identity).hexdigest()[:12]
        except BaseException:
            self.close()
            raise

    def _finish_migration(self) -> None:
        """Do the steps that need league.toml."""
        if self.metadata().get("lacks_summaries"):
            with self.db.writing():
                summaries.fill_in(self.db, self.game)
        if self.metadata().get("has_marks_of_version_3"):
            with self.db.writing():
                marks_of_version_3.convert(self.db, self.settings, self.marking)

    def close(self) -> None:
        self.db.close()
        vars(self).pop("read", None)

    def forget(self) -> None:
        """Free the memory of what has been read, which can be large."""
        self.read = Reader(self.db, self.game)

    def _upgrade_settings(self) -> None:
        """Rewrite a valid league.toml of an older format, and keep a copy of it."""
        file, old = self.folder / settings.FILE, self._settings_text
        if not old or (new := settings.upgraded(old)) == old:
            return
        with self.db.writing():
            if file.read_bytes() != old:  # another process was first
                return
            try:
                shutil.copy(file, self.folder / settings.OLD_FILE)
                self.replace_settings(new)
            except OSError as error:
                log.warning("%s keeps its old format, as it cannot be replaced: %s", file, error)

    def reload_settings(self) -> None:
        """If the file or one of its maps is wrong this raises, and the last good settings stay."""
        with self._reloading:  # or a slow thread could put back what it read before an edit
            text = (self.folder / settings.FILE).read_bytes()
            if text == self._settings_text and _stamps(self.folder, self._maps) == self._maps:
                return
            # Before the maps are read, so that an edit in between is seen the next time.
            maps = _stamps(self.folder, settings.map_files(settings.read_keys(text)))
            new, known = self.check_settings(text)
            if self._settings_text is None or new.game != self.settings.game:
                self.game = find_game(new.game)
                self.read = Reader(self.db, self.game)
            self._known_bots = known
            trained = [bot for bot in known if bot not in self.game.house_bots]
            self._trained_bots = trained if has_extra("fast") else []
            self.settings = new
            self._settings_text, self._maps = text, maps

    def replace_settings(self, text: bytes) -> None:
        """Whatever happens, the file is the old one or the whole new one."""
        write_atomically((self.folder / settings.FILE).resolve(), text)

    def check_settings(self, text: bytes) -> tuple[Settings, list[str]]:
        """What this text would set, and the built-in bots of its game."""
        metadata = self.metadata()
        origin = Origin(*metadata.get("origin", ("", None)))
        if origin.game == settings.read_keys(text).get("game"):
            try:  # until there are entries, the game's author may still change its rules
                (origin if "game" in metadata else origin._replace(rules_version=None)).find()
            except UserError as error:
                raise UserError("game_missing", f"this league cannot be opened: {error}") from None
        new = parse_settings(text, self.folder, self._builtin_bots)
        played = metadata.get("game", new.game)
        if played != new.game:
            raise UserError(
                "game_fixed",
                f"in {settings.FILE}, game cannot change once there are entries",
                f"put back {played}, or make a new league",
                field="game",
            )
        known = [*find_game(new.game).house_bots, *new.ladder.bots]
        known = list(self._builtin_bots(new.game)) if self._builtin_bots else known
        return new, known

    def builtin_bots(self) -> Collection[str]:
        return self._builtin_bots(self.game.name) if self._builtin_bots else self.game.house_bots

    def metadata(self) -> dict[str, Any]:
        return _metadata(self.db)

    def status(self, under: Settings | None = None) -> Status:
        """`under` gives what it would be with other settings."""
        metadata, chosen = self.metadata(), under or self.settings
        fixed = metadata if metadata.get("closed") else {}
        staff_seed = int(metadata["id"], 16)
        course = course_of(chosen, metadata.get("milestones", {}), staff_seed)
        return Status(
            name=chosen.name,
            game=self.game,
            seed=int(metadata["seed"], 16),
            finalists=fixed.get("finalists", chosen.finalists),
            run_settings={
                kind: RunSettings(**fixed[kind]) if fixed.get(kind) else current
                for kind, current in chosen.run_settings.items()
            },
            closed=metadata.get("closed"),
            published=metadata.get("published"),
            entry=chosen.entry,
            entries_close=chosen.deadline(chosen.entries_close),
            updates_close=chosen.deadline(chosen.updates_close),
            zone=chosen.zone,
            ladder=_ladder_rules(chosen, fixed),
            milestones=course.milestones,
            milestone_settings=course.settings,
            staff_seed=staff_seed,
            milestone_seeds=course.seeds,
            released=course.released,
            late=LateRules(**dict(chosen.late)),
            builtin_bots=self._known_bots,
            trained_bots=self._trained_bots,
        )

    def why_no_sign_up(self) -> NotAllowed | None:
        if self.settings.registration == "closed":
            remedy = "ask the organiser for a token"
            return NotAllowed("no_sign_ups", "this league takes no sign-ups", remedy)
        if reason := why_no_new_team(self.status(), self.now()):
            return reason
        if len(self.read.team_names()) >= self.settings.max_teams:
            remedy = "ask the organiser to make room for more teams"
            return NotAllowed("league_full", "this league is full", remedy)
        return None

    def stored_milestones(self) -> dict[str, Stored]:
        return dict(self.metadata().get("milestones", {}))

    def renamed_or_moved(self, status: Status) -> list[Milestone]:
        """The milestones whose name or date in league.toml is not the one that is stored."""
        stored = {key: (e["name"], e.get("due")) for key, e in self.stored_milestones().items()}
        found = (each for each in status.milestones if each.key in stored)
        return [each for each in found if stored[each.key] != (each.name, each.due)]

    def update_milestone(self, milestone: Milestone, changes: Stored | None = None) -> None:
        """Store its name and date, by which it is found again, and these changes."""
        stored = self.stored_milestones()
        found = stored.setdefault(milestone.key, {})
        found.update({"name": milestone.name, "due": milestone.due})
        found.update(changes or {})
        self.write.set_metadata("milestones", stored)

    def tables(self, *, aliases: bool = False) -> Rankings:
        read = self.read
        others = read.builtin_teams(), read.removed_teams(), read.earlier_teams()
        return Rankings(self.status(), read.teams(), read, aliases, *others)

    def marking(self) -> Marking:
        return Marking(self.tables(), self.now())

    def marking_of(self, team_id: int) -> Marking:
        """A marking that is right for one team's students, and reads no more teams than needed."""
        status, read = self.status(), self.read
        if status.closed and status.has_goals_for_places:
            return self.marking()
        others = read.builtin_teams(), read.removed_teams()
        tables = Rankings(status, read.teams_around(team_id), read, False, *others)
        return Marking(tables, self.now(), around=team_id)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    def deadlines(self) -> Deadlines:
        return Deadlines(self.status(), self.read.any_team)

    def team_named(self, name: str) -> Team:
        return self.team_with_id(find_name(self.read.team_names(), name).id)

    def team_now_or_then(self, name: str) -> Team:
        """Find a team, or else one that was merged or removed, and may still have marks."""
        key = " ".join(name.split()).casefold()
        if key not in by_name(self.read.team_names()) and key in by_name(self._removed_names()):
            return self.read.any_team(by_name(self._removed_names())[key].id)
        return self.team_named(name)

    def _removed_names(self) -> list[TeamName]:
        return [
            TeamName(team.id, team.name, team.name) for team in self.read.removed_teams().values()
        ]

    def team_or_student(self, text: str) -> Team | Student:
        """A team's name or alias comes first."""
        students = self.people.students()
        teams = [*self.read.team_names(), *self._removed_names()]
        if " ".join(text.split()).casefold() in by_name(teams) or not students:
            return self.team_now_or_then(text)
        try:
            return find_student(students, text)
        except UserError as error:
            raise UserError(
                "no_such_team", f"no team is called {text!r:.80}, and {error}"
            ) from None

    def team_of(self, caller: Caller) -> Team:
        return self.team_with_id(caller.team or 0)

    def team_with_id(self, team_id: int) -> Team:
        if team := self.read.team(team_id):
            return team
        raise UserError("no_such_team", "there is no such team", "choose one from the standings")

    def with_earlier_teams(self, team: Team) -> list[Team]:
        """The team and those that its students were in. They share limits, so a move gains none."""
        return [team, *map(self.read.any_team, team.related)]

    def archive_path(self, content: str) -> Path:
        return self.folder / ENTRIES / f"{content}.zip"

    def save_archive(self, content: str, archive: bytes) -> None:
        """When this returns, the file is safely on disk."""
        path = self.archive_path(content)
        if not path.exists():
            write_atomically(path, archive)

    def copy_to(self, out: Path) -> None:
        """Safe while the league runs: entries are written before their rows, and never change."""
        self.db.copy_to(out / DATABASE)
        (out / ENTRIES).mkdir(mode=0o700)
        with closing(Database(out / DATABASE)) as copy:
            contents = copy.rows(
                "SELECT DISTINCT content FROM entries WHERE kind = 'code' AND NOT erased"
            )
        for (content,) in contents:
            shutil.copy(self.archive_path(content), out / ENTRIES)
        for path in settings_files(self.folder):
            shutil.copy(path, out)
