"""Reading and writing people, their memberships and their credentials."""

import secrets
from collections.abc import Iterable
from typing import Literal, NamedTuple

from simplerace_league.people.callers import STAGE, Caller, StaffRole, new_token, token_hash
from simplerace_league.people.students import Student
from simplerace_league.store.database import Database

CredentialKind = Literal["token", "session", "stage", "setup", "sent_setup"]
SESSIONS_OF_A_TOKEN = 50  # one more ends the oldest

_IS_SETUP_KEY = "kind IN ('setup', 'sent_setup')"
_LAST_TEAM = "(SELECT team FROM memberships WHERE person = people.id ORDER BY rowid DESC LIMIT 1)"


class Credential(NamedTuple):
    """Whose it is. The stage's token is nobody's."""

    team: int | None
    person: int | None


class Invitation(NamedTuple):
    id: int
    person: int  # who made it
    team: int
    made: float


class People:
    def __init__(self, db: Database) -> None:
        self._db = db

    def students(self, team: int | None = None) -> list[Student]:
        """Those on the class list, or in one team."""
        rows = self._db.rows(
            "SELECT id, team, student_id, name, email FROM people JOIN memberships ON person = id "
            f"WHERE until IS NULL AND {'? IS NULL' if team is None else 'team = ?'} ORDER BY id",
            team,
        )
        return [Student(*row) for row in rows]

    def dropped_students(self) -> list[Student]:
        """Each with the last team that they were in."""
        rows = self._db.rows(
            f"SELECT id, {_LAST_TEAM}, student_id, name, email FROM people "
            "WHERE role = 'student' AND has_left ORDER BY id"
        )
        return [Student(*row) for row in rows]

    def former_details(self) -> list[Student]:
        """Students as they were before each correction."""
        rows = self._db.rows(
            f"SELECT id, {_LAST_TEAM}, former.student_id, former.name, former.email "
            "FROM people JOIN former_details AS former ON person = id ORDER BY former.rowid"
        )
        return [Student(*row) for row in rows]

    def left_out_members(self) -> list[Student]:
        """Those whom a team named at its sign-up, and who were in the league already."""
        return [Student(None, *row) for row in self._db.rows("SELECT * FROM left_out_members")]

    def add_left_out_members(self, members: Iterable[Student]) -> None:
        rows = [(each.team, each.student_id, each.name, each.email) for each in members]
        self._db.for_each("INSERT INTO left_out_members VALUES (?, ?, ?, ?)", rows)

    def forget_left_out_members(self, members: Iterable[Student]) -> None:
        self._db.for_each(
            "DELETE FROM left_out_members WHERE (student_id, name, email) = (?, ?, ?)",
            [(each.student_id, each.name, each.email) for each in members],
        )

    def teams_of_students(self) -> dict[int | None, set[int]]:
        """Every team that each student has ever been in."""
        found: dict[int | None, set[int]] = {}
        for person, team in self._db.rows("SELECT person, team FROM memberships"):
            found.setdefault(person, set()).add(team)
        return found

    def person(self, person: int | None) -> Student | None:
        """The details of a student or a member of staff, even one who has left."""
        rows = self._db.rows("SELECT student_id, name, email FROM people WHERE id = ?", person)
        return Student(person, 0, *rows[0]) if rows else None

    def save_students(self, students: Iterable[Student], now: float) -> list[int]:
        """Add or update them, and return their numbers. Each joins the team that is given."""
        numbers = []
        for student in students:
            person = self._db.value(
                "INSERT INTO people (id, role, student_id, name, email) "
                "VALUES (?, 'student', ?, ?, ?) ON CONFLICT (id) DO UPDATE "
                "SET (student_id, name, email, has_left) = "
                "(excluded.student_id, excluded.name, excluded.email, 0) RETURNING id",
                *(student.number, student.student_id, student.name, student.email),
            )
            query = "SELECT team FROM memberships WHERE person = ? AND until IS NULL"
            if self._db.value(query, person) != student.team:
                self._end_membership(person, now)
                self._db.rows("INSERT INTO memberships VALUES (?, ?, NULL)", person, student.team)
            numbers.append(person)
        return numbers

    def remove(self, person: int | None, now: float) -> None:
        """Take a student off the class list, or someone off the staff."""
        self._end_membership(person, now)
        self._db.rows("UPDATE people SET has_left = 1 WHERE id = ?", person)
        self.end_token_of(person)

    def platform_ids(self) -> dict[int, str]:
        """How the course's platform knows each person, also one who has left."""
        return dict(self._db.rows("SELECT id, platform_id FROM people WHERE platform_id NOT NULL"))

    def set_platform_id(self, person: int, platform_id: str | None) -> None:
        self._db.rows("UPDATE people SET platform_id = ? WHERE id = ?", platform_id, person)

    def add_invitation(self, person: int | None, now: float) -> str:
        """Make an invitation, and return its code. Only the code's hash is stored."""
        code = f"join_{secrets.token_hex(10)}"
        query = "INSERT INTO invitations (hash, person, made) VALUES (?, ?, ?)"
        self._db.rows(query, token_hash(code), person, now)
        return code

    def invitations(self, team: int) -> list[Invitation]:
        return self._invitations("team", team)

    def invitation_with(self, code: str) -> Invitation | None:
        return next(iter(self._invitations("hash", token_hash(code))), None)

    def end_invitation(self, number: int) -> None:
        self._db.rows("DELETE FROM invitations WHERE id = ?", number)

    def _invitations(self, column: Literal["team", "hash"], value: object) -> list[Invitation]:
        rows = self._db.rows(
            "SELECT id, person, team, made FROM invitations JOIN memberships USING (person) "
            f"WHERE until IS NULL AND {column} = ? ORDER BY id",
            value,
        )
        return [Invitation(*row) for row in rows]

    def staff(self) -> list[Caller]:
        rows = self._db.rows(
            "SELECT role, name, id FROM people WHERE role != 'student' AND NOT has_left "
            "ORDER BY name"
        )
        return [Caller(role, name, person=person) for role, name, person in rows]

    def save_staff(self, person: int | None, name: str, role: StaffRole) -> int:
        query = (
            "INSERT INTO people (id, role, name) VALUES (?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET role = excluded.role RETURNING id"
        )
        return int(self._db.value(query, person, role, name))

    def issue(
        self,
        kind: CredentialKind,
        by: Caller,
        *,
        person: int | None = None,
        team: int | None = None,
    ) -> str:
        """Make a token, and end the one that its owner had. Only its hash is stored."""
        self._db.rows(
            "DELETE FROM credentials WHERE kind = ? AND person IS ? AND team IS ?",
            *(kind, person, team),
        )
        token = new_token()
        self._db.rows(
            "INSERT INTO credentials (hash, kind, person, team, issued_by) VALUES (?, ?, ?, ?, ?)",
            *(token_hash(token), kind, person, team, by.person),
        )
        return token

    def end_token_of(self, person: int | None) -> None:
        self._db.rows("DELETE FROM credentials WHERE person = ?", person)

    def end_team_token(self, team: int) -> bool:
        """End it, and say whether there was one."""
        return bool(self._db.rows("DELETE FROM credentials WHERE team = ? RETURNING 1", team))

    def move_team_token(self, team: int, into: int) -> None:
        self._db.rows("UPDATE credentials SET team = ? WHERE team = ?", into, team)

    def end_tokens_issued_by(self, person: int | None) -> list[Credential]:
        """End those of teams, students and the stage. Colleagues keep theirs."""
        rows = self._db.rows(
            "DELETE FROM credentials WHERE issued_by = ? AND ifnull(person, 0) NOT IN "
            "(SELECT id FROM people WHERE role != 'student') RETURNING team, person",
            person,
        )
        return [Credential(*row) for row in rows]

    def use_setup_key(self, key: str) -> bool:
        query = f"DELETE FROM credentials WHERE {_IS_SETUP_KEY} AND hash = ? RETURNING 1"
        return bool(self._db.rows(query, token_hash(key)))

    def end_setup_key(self) -> None:
        self._db.rows(f"DELETE FROM credentials WHERE {_IS_SETUP_KEY}")

    def has_stage_token(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM credentials WHERE kind = 'stage'"))

    def with_tokens(self) -> set[int]:
        rows = self._db.rows("SELECT person FROM credentials WHERE person AND kind = 'token'")
        return {person for (person,) in rows}

    def begin_session(self, token: str, now: float, until: float) -> str:
        """Returns the session's secret. It ends with the token, if not before."""
        return self._begin_session(token_hash(token), now, until)

    def begin_launched_session(self, person: int, now: float, until: float) -> str:
        """Begin a session for someone whom the platform vouches for, and return its secret."""
        parent = f"platform {person}"  # which is the hash of no token
        query = "INSERT OR IGNORE INTO credentials (hash, kind, person) VALUES (?, 'platform', ?)"
        self._db.rows(query, parent, person)
        return self._begin_session(parent, now, until)

    def _begin_session(self, parent: str, now: float, until: float) -> str:
        secret = new_token()
        self._db.rows(
            "DELETE FROM credentials WHERE parent = ? AND (expires < ? OR rowid NOT IN "
            "(SELECT rowid FROM credentials WHERE parent = ? ORDER BY rowid DESC LIMIT ?))",
            *(parent, now, parent, SESSIONS_OF_A_TOKEN - 1),
        )
        self._db.rows(
            "INSERT INTO credentials (hash, kind, parent, expires) VALUES (?, 'session', ?, ?)",
            *(token_hash(secret), parent, until),
        )
        return secret

    def end_session(self, secret: str) -> None:
        query = "DELETE FROM credentials WHERE kind = 'session' AND hash = ?"
        self._db.rows(query, token_hash(secret))

    def caller_with_token(self, token: str) -> Caller | None:
        return self._caller(token_hash(token))

    def caller_with_session(self, secret: str, now: float) -> Caller | None:
        query = "SELECT parent FROM credentials WHERE hash = ? AND expires >= ?"
        return self._caller(self._db.value(query, token_hash(secret), now))

    def _caller(self, hashed: str | None) -> Caller | None:
        rows = self._db.rows(
            f"SELECT kind, person, role, name, ifnull(team, {_LAST_TEAM}) FROM credentials "
            "LEFT JOIN people ON people.id = person "
            "WHERE hash = ? AND kind IN ('token', 'stage', 'platform')",
            hashed,
        )
        if not rows:
            return None
        kind, person, role, name, team = rows[0]
        if kind == "stage":
            return STAGE
        if team:
            return Caller("team", name or "team", team, person)
        return Caller(role, name, person=person)

    def _end_membership(self, person: int | None, now: float) -> None:
        query = "UPDATE memberships SET until = ? WHERE person = ? AND until IS NULL"
        self._db.rows(query, now, person)
        self._db.rows("DELETE FROM invitations WHERE person = ?", person)
