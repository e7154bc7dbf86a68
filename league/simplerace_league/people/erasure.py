"""What erasing one student, or all of them, takes from a league."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from simplerace_league import settings
from simplerace_league.people import names
from simplerace_league.people.class_list import MAX_BYTES
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.importing import LINK_COLUMNS
from simplerace_league.people.mentions import ERASED, Mentions, name_parts, spellings
from simplerace_league.people.students import Student, find_student, id_key, may_be_listed
from simplerace_league.records import MATCHES, Team
from simplerace_league.sandbox import languages
from simplerace_league.spreadsheet import as_text, write_csv
from simplerace_league.store import erasing
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError
from simplerace_server.launch import bundle

TOKENS_HEADING = "team,token"

MAX_LISTED = 10


class ErasureReport(NamedTuple):
    """What an erasure takes and leaves. Teams are under the names that they had before."""

    student: Student | None  # None for everyone
    students: int
    code_erased: list[str]  # the teams that lose their code and logs
    versions: int  # how many those are
    tokens_revoked: list[str]
    renamed: list[str]
    code_kept: list[str]  # teams whose code is also a remaining student's
    code_that_names_them: list[str]  # those of `code_kept` whose files name the student
    same_code: list[str]  # other teams that handed in the same files, whose copy stays
    earlier_teams: int  # of earlier leagues, whose entries are erased
    token_files: list[str]
    old_databases: list[str]
    unchanged_files: list[str]  # in the folder, but not the league's to change

    def question(self) -> str:
        who = f"all students ({self.students})"
        if one := self.student:
            who = ", ".join(filter(None, [one.name, one.student_id, one.email]))
        return f"This erases {who} from the list, the history and the logs."

    def sentences(self) -> Iterator[str]:
        fate = "rewritten" if self.student else "deleted"
        yield "Scores, ranks and replays stay. Marks go with the student, so save them first."
        for what, items in (
            (f"Teams whose code and logs are erased (versions: {self.versions})", self.code_erased),
            ("Teams whose token stops working", self.tokens_revoked),
            ("Teams that get an anonymous name", self.renamed),
            (f"Files of tokens that are {fate}", self.token_files),
            ("Old copies of the database that are deleted", self.old_databases),
            ("Teams whose code stays although it names the student", self.code_that_names_them),
            ("Other teams that handed in the same files, and keep them", self.same_code),
            ("Files in the folder that stay as they are, for you to check", self.unchanged_files),
        ):
            if items:
                yield f"{what}: {_listed(items)}"
        if self.earlier_teams:
            yield f"Teams of earlier leagues whose entries are erased: {self.earlier_teams}."
        if self.code_kept:
            yield Advice(
                "Teams whose code stays for the teammates, unless you choose to erase that too: "
                f"{_listed(self.code_kept)}.",
                "erase.team_code",
            )
        yield Advice(
            "It cannot reach backups, exports, gradebooks, reports, sources, class lists or a "
            "server's log outside the folder; delete those yourself. It does not recognise "
            "nicknames, so look through the list of teams afterwards.",
            "teams",
        )


def _listed(items: Sequence[str]) -> str:
    first, more = ", ".join(items[:MAX_LISTED]), len(items) - MAX_LISTED
    return f"{first} and {more} more" if more > 0 else first


def _identity(student: Student) -> object:
    return id_key(student.student_id) or (student.key, student.name.casefold())


def find_person(league: League, who: str) -> Student:
    """Find a student, also one who has left or is known only as a team with no students."""
    students = league.people.students()
    on_teams = {team for teams in league.people.teams_of_students().values() for team in teams}
    seen = {*map(_identity, students)}
    for each in reversed(league.people.dropped_students()):
        if _identity(each) not in seen:
            students.append(each)
        seen.add(_identity(each))
    try:
        return find_student(students, who)
    except UserError as error:
        asked = Student(None, 0, "", " ".join(who.split()), "")
        is_unknown = spellings([asked]).isdisjoint(spellings(students))
        if error.code == "no_such_student" and is_unknown:
            for team in _teams(league).values():
                if team.id not in on_teams and team.name.casefold() == asked.key:
                    return asked._replace(team=team.id)
        raise


def _teams(league: League) -> dict[int, Team]:
    """All teams, also removed ones, but for the benchmarks, which are the staff's."""
    teams = [*league.read.teams().values(), *league.read.removed_teams().values()]
    return {team.id: team for team in teams if not team.is_benchmark}


def kept_earlier_teams(league: League) -> list[Team]:
    return [each for each in league.read.earlier_teams().values() if each.name != ERASED]


def erase_earlier_teams(league: League, teams: Sequence[Team]) -> None:
    erasing.erase_code(league.db, [each.id for each in teams])
    for team in teams:
        league.write.update_team(team.id, "earlier", ERASED)


class Erasure:
    """The erasure of one person, or with none of everyone. Use it inside one transaction."""

    def __init__(self, league: League, person: Student | None, *, team_code: bool) -> None:
        self._league, self._person, self._teams = league, person, _teams(league)
        current = league.people.students()
        known = [*current, *league.people.dropped_students(), *league.people.former_details()]
        self._people = known
        if person:
            numbers = {each.number for each in known if _identity(each) == _identity(person)}
            self._people = [each for each in known if each.number in numbers] or [person]
        gone = {each.number for each in self._people}
        staying = [each for each in current if each.number not in gone]
        ever_in = league.people.teams_of_students()

        def teams_of(student: Student) -> set[int]:
            """The teams that they were ever in, and those to which a merge took their code."""
            teams = {student.team, *ever_in.get(student.number, ())} & self._teams.keys()
            return teams | {entry.team for team in teams for entry in self._teams[team].versions}

        # What a namesake shares with them is removed only from their own teams.
        self._anywhere = Mentions(spellings(self._people) - spellings(staying))
        parts = name_parts(self._people)
        self._in_own_teams = Mentions(spellings(self._people), parts)
        occupied = {team for each in staying for team in teams_of(each)}
        self._own = {team for each in self._people for team in teams_of(each)}
        self._own |= {
            team.id
            for team in self._teams.values()
            if team.id not in occupied and (not person or self._anywhere.are_in_name(team.name))
        }
        self._own &= self._teams.keys()
        self._emptied = self._own - occupied
        # A student who is still on the list knows the token of their team.
        self._without_token = self._own - {each.team for each in staying}
        self._without_token |= {each.team for each in current if each.number in gone}
        self._without_code = self._own if team_code else self._emptied
        self._new_names = self._choose_names()
        self._earlier = [] if person else kept_earlier_teams(league)

    def report(self) -> ErasureReport:
        folder = self._league.folder
        holders = defaultdict(list)
        for team in (
            *self._league.read.teams().values(),
            *self._league.read.removed_teams().values(),
            *self._league.read.earlier_teams().values(),
        ):
            for entry in team.versions:
                if entry.kind == "code" and not entry.erased and entry.team == team.id:
                    holders[entry.content].append(team)
        sharing = {
            team.name
            for teams in holders.values()
            if any(each.id in self._without_code for each in teams)
            for team in teams
            if team.id not in self._without_code and (self._person or not team.is_earlier)
        }
        versions = [
            entry
            for team in self._without_code
            for entry in self._teams[team].versions
            if entry.kind != "builtin" and not entry.erased and entry.team == team
        ]
        kept = {team.id for teams in holders.values() for team in teams} & self._own
        kept -= self._without_code
        token_files = self._token_files()
        return ErasureReport(
            student=self._person,
            students=1 if self._person else len({*map(_identity, self._people)}),
            code_erased=self._named({entry.team for entry in versions}),
            versions=len(versions),
            tokens_revoked=self._named(
                {n for n in self._without_token if self._teams[n].has_token}
            ),
            renamed=self._named({*self._new_names}),
            code_kept=self._named(kept),
            code_that_names_them=self._named({*filter(self._code_mentions_person, kept)}),
            same_code=sorted(sharing),
            earlier_teams=len(self._earlier),
            token_files=[path.name for path in token_files],
            old_databases=[path.name for path in erasing.old_databases(folder)],
            unchanged_files=[
                path.name
                for path in erasing.other_files(folder)
                if path not in token_files and path.name != languages.FILE
                if path.name not in (settings.FILE, settings.OLD_FILE)
                or self._anywhere.are_in(_text(path.read_bytes()))
            ],
        )

    def carry_out(self) -> None:
        league, db = self._league, self._league.db
        # A forfeit would give the opponent a rating that it has not earned.
        league.write.void_runs(
            (
                run
                for team in (*league.read.teams().values(), *league.read.builtin_teams().values())
                for run in team.runs
                if run.kind in MATCHES and run.left
                if any(each.team in self._without_code for each in run.entries)
            ),
            ERASED,
            league.now(),
        )
        erasing.erase_code(db, self._without_code)
        erase_earlier_teams(league, self._earlier)
        erasing.rewrite_texts(db, self._rewritten)
        erasing.delete_notes(db, lambda team, text: self._rewritten("log", team, text) != text)
        if announced := league.metadata().get("announcement"):
            time, text = announced
            kept = [time, self._anywhere.removed_from(text)]
            league.write.set_metadata("announcement", kept if self._person else None)
        erasing.forget_students(db, self._people)
        league.people.forget_left_out_members(
            each
            for each in league.people.left_out_members()
            if not self._person or may_be_listed(each, self._people)
        )
        for path in self._token_files():
            if not self._person:
                path.unlink()
            elif links := _link_rows(_text(path.read_bytes())):
                self._rewrite_links(path, links)
            else:
                self._rewrite_tokens(path)
        for team in self._without_token:
            league.people.end_team_token(team)
        listed = {each.id for each in league.read.team_names()}
        for team, new in self._new_names.items():
            if team in listed:
                league.write.update_team(team, "name", new.name)
                league.write.update_team(team, "alias", new.alias)
            else:
                erasing.rename_removed_team(db, team, new.name)
        entries = [entry for team in self._teams.values() for entry in team.versions]
        erasing.forget_receipt_names(
            db,
            (
                each.id
                for each in entries
                if each.team in self._emptied or self._mentions_person(each.team, each.receipt_team)
            ),
        )
        connected = (each for each in entries if each.kind == "connected")
        erasing.forget_bot_names(
            db, (each.id for each in connected if self._mentions_person(each.team, each.content))
        )

    def _mentions(self, team: int | None) -> Mentions:
        return self._in_own_teams if team in self._own else self._anywhere

    def _mentions_person(self, team: int | None, name: str | None) -> bool:
        # Also an ID that is too short to find in a text.
        ids = {id_key(each.student_id) for each in self._people} - {""}
        if self._person and team in self._own and id_key(name or "") in ids:
            return True
        return self._mentions(team).are_in_name(name or "")

    def _choose_names(self) -> dict[int, names.TeamName]:
        """Choose a new name and alias for each team whose own could give the person away.

        A team that nobody is left in goes by its public name, as its own may be private.
        """
        taken = {*names.by_name(self._league.read.team_names())}
        ids = {(each.team, id_key(each.student_id)) for each in self._people if each.student_id}
        listed, found = self._league.read.teams(), {}
        for team in self._teams.values():
            name, alias = team.name, team.alias
            was_private = team.id in self._emptied and team.id not in listed  # no alias is left
            is_an_id = (team.id, id_key(alias)) in ids
            if was_private or is_an_id or self._mentions_person(team.id, alias):
                alias = made_up_alias(taken)
            if team.id in self._emptied or self._mentions_person(team.id, name):
                name = alias
            if (name, alias) != (team.name, team.alias):
                found[team.id] = names.TeamName(team.id, name, alias)
        return found

    def _rewritten(self, column: str, team: int | None, text: str) -> str:
        """Take the person out of a stored text.

        A reason can give a person away without a name, so an emptied team keeps none.
        """
        if team in self._emptied or (
            not self._person and (team in self._teams or "log" not in column)
        ):
            return ERASED
        if column.endswith("name"):
            return ERASED if self._mentions_person(team, text) else text
        return self._mentions(team).removed_from(text)

    def _code_mentions_person(self, team: int) -> bool:
        versions = self._teams[team].versions
        contents = {each.content for each in versions if each.kind == "code" and not each.erased}
        return any(
            self._in_own_teams.are_in(name) or self._in_own_teams.are_in(_text(data))
            for content in contents
            for name, data in bundle.read_zip(self._league.archive_path(content)).items()
            if b"\0" not in data
        )

    def _token_files(self) -> list[Path]:
        """The files of tokens and of sign-in links that were saved in the folder."""
        files = (path for path in erasing.other_files(self._league.folder) if path.is_file())
        return [
            path
            for path in files
            if path.stat().st_size <= MAX_BYTES
            if _is_tokens(text := _text(path.read_bytes())) or _link_rows(text)
        ]

    def _rewrite_tokens(self, path: Path) -> None:
        by_name = {as_text(team.name): team.id for team in self._teams.values()}
        rows = []
        for name, token in filter(None, csv.reader(_text(path.read_bytes()).splitlines())):
            caller = self._league.people.caller_with_token(token)
            holder = self._teams.get(caller.team or 0) if caller else None
            team = holder.id if holder else by_name.get(name)  # it may have been renamed since
            if token == "token" or team in self._without_token:
                continue
            if holder and team in self._own:
                rows.append([self._new_names.get(holder.id, holder).name, token])
            elif holder or not self._in_own_teams.are_in_name(name):
                rows.append([self._anywhere.removed_from(name), token])
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, TOKENS_HEADING.split(","), rows)

    def _rewrite_links(self, path: Path, links: list[list[str]]) -> None:
        gone = {tuple(map(as_text, (one.name, one.email, one.student_id))) for one in self._people}
        renamed = {as_text(self._teams[n].name): new.name for n, new in self._new_names.items()}
        rows = []
        for *student, team, link, token in links:
            if tuple(student) not in gone:
                # The team may have had another name, which gives the student away.
                shown = ERASED if self._anywhere.are_in_name(team) else team
                rows.append([*student, renamed.get(team, shown), link, token])
        with path.open("w", encoding="utf-8", newline="") as file:
            write_csv(file, LINK_COLUMNS, rows)

    def _named(self, teams: set[int]) -> list[str]:
        return [self._teams[team].name for team in sorted(teams)]


def _is_tokens(text: str) -> bool:
    """Whether this is a file of tokens. One with added columns is the teacher's own."""
    row = r'(?:"(?:[^"\n]|""){1,200}"|[^",\n]{1,200}),(?:token|sr_\w{32})'
    lines = text.splitlines()
    return lines[:1] == [TOKENS_HEADING] and all(re.fullmatch(row, each) for each in lines if each)


def _link_rows(text: str) -> list[list[str]]:
    """The rows of a file of sign-in links, or none unless it is as the league wrote it."""
    heading, lines = ",".join(LINK_COLUMNS), text.splitlines()
    if lines[:1] != [heading] or max(map(len, lines)) > csv.field_size_limit():
        return []
    rows = [next(csv.reader([line])) for line in lines if line not in ("", heading)]
    return rows if all(len(row) == len(LINK_COLUMNS) for row in rows) else []


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")
