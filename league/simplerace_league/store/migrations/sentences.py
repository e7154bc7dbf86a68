"""Up to version 3, the history was sentences. This turns them into rows of data."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from simplerace_league.store.database import Database

_FOR = r"((?P<milestone>.{1,64}?): )??"
_WHY = r"(: (?P<reason>.*))?"
_SENTENCES = {
    "hand_in": r"version (?P<version>\d+) handed in",
    "rename": r"renamed from (?P<name>.*?) to (?P<new_name>.*)",
    "remove": r"removed; students: (?P<students>\d+), versions: (?P<versions>\d+)",
    "alias": r"alias set to (?P<new_name>.*)",
    "token": "token issued",
    "revoke_token": "token revoked",
    "stage": "token for the stage issued",
    "disqualify": f"disqualified{_WHY}",
    "reinstate": f"reinstated{_WHY}",
    "close": "league closed",
    "reopen": f"reopened{_WHY}",
    "publish": "results published",
    "rejudge": f"rejudged{_WHY}",
    "announce": "announced: (?P<reason>.*)",
    "remove_announcement": "announcement removed",
    "settings": "settings changed: (?P<reason>.*)",
    "download": "downloaded (?P<what>.*)",
    "challenge": "challenged (?P<name>.*)",
    "links": r"sign-in links issued; students: (?P<students>\d+)",
    "renew_links": r"sign-in links renewed; students: (?P<students>\d+)",
    "roster": r"roster imported; students: (?P<students>\d+), new teams: (?P<teams>\d+)",
    "sign_up": r"signed up; members: (?P<students>\d+)(; left out.*: (?P<left_out>\d+))?",
    "approve": "approved",
    "reject": "rejected",
    "add_staff": r"token issued to (?P<staff>.*), as (?P<staff_role>\w+)",
    "revoke_staff": "token of (?P<staff>.*) revoked",
    "drop": "student (?P<student>.*) dropped",
    "erase": "a student erased",
    "erase_all": "all students erased",
    "interruption": r"run (?P<run>\d+) was interrupted at trial (?P<trial>\d+)",
    "extend": rf"{_FOR}deadline extended to (?P<until>\S+\d)( \([\w/+-]+\))?{_WHY}",
    "choose": rf"{_FOR}version (?P<version>\d+) chosen{_WHY}",
    "choose_latest": f"{_FOR}the latest version counts{_WHY}",
    "override": rf"{_FOR}mark set to (?P<points>[\d.e+-]+)( for student (?P<student>.*?))?{_WHY}",
    "undo_override": f"{_FOR}override undone( for student (?P<student>.*?))?{_WHY}",
    "rejudge_milestone": f"(?P<milestone>.*?) rejudged{_WHY}",
    "release": "marks for (?P<milestone>.*) released",
    "hide_marks": "marks for (?P<milestone>.*) hidden again",
    "fell_due": "(?P<milestone>.*) fell due",
    "merge": "(?P<name>.*?) merged into (?P<new_name>.*)",
}
# A reason can read like another of these sentences, so the stored command decides among them.
_COMMANDS = {
    "extend": "extend",
    "choose": "choose_version",
    "choose_latest": "choose_version",
    "override": "override_mark",
    "undo_override": "override_mark",
    "rejudge_milestone": "rejudge_milestone",
    "release": "release_marks",
    "hide_marks": "release_marks",
    "fell_due": "fix_milestone",
    "merge": "merge_teams",
}
_NUMBERS = ("version", "versions", "students", "teams", "left_out", "run", "trial")
_NOT_PEOPLE = ("public", "team", "organiser", "league", "setup link")


def convert(db: Database) -> None:
    students = {
        (student_id or email or name).casefold(): person
        for person, student_id, name, email in db.rows(
            "SELECT * FROM former_details UNION ALL "
            "SELECT id, student_id, name, email FROM people WHERE role = 'student'"
        )
    }
    for time, team, what, who, command in db.rows("SELECT * FROM events ORDER BY rowid"):
        action, details = _parsed(what, command)
        person = None if who in _NOT_PEOPLE else _member_of_staff(db, who)
        about = _member_of_staff(db, details.pop("staff")) if "staff" in details else None
        if "student" in details:
            about, details["for_student"] = students.get(details.pop("student")), True
        texts = [details.pop(key, "") for key in ("name", "new_name", "reason")]
        role = "staff" if person else who
        db.rows(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(time, action, role, person, team, about, *texts, json.dumps(details)),
        )
        if action in ("token", "revoke_token"):  # a merge may have brought another one since
            issuer = person if action == "token" else None
            db.rows("UPDATE credentials SET issued_by = ? WHERE team = ?", issuer, team)
        elif action == "stage":
            db.rows("UPDATE credentials SET issued_by = ? WHERE kind = 'stage'", person)
    db.rows("DROP TABLE events")


def _parsed(sentence: str, command: str) -> tuple[str, dict[str, Any]]:
    """Find the action and its details. Version 1 stored no command."""
    own = [action for action, each in _COMMANDS.items() if each == command]
    readings = []
    for action in own or _SENTENCES:
        if found := re.fullmatch(_SENTENCES[action], sentence, re.DOTALL):
            with suppress(ValueError):  # a name only looked like this sentence
                parts = [(key, text) for key, text in found.groupdict().items() if text is not None]
                details = {key: _value(key, text) for key, text in parts}
                readings.append((action, details))
    # Erasing leaves a milestone's name alone, so that must hold no part of the reason.
    readings.sort(key=_length_of_milestone)
    return readings[0] if readings else ("note", {"reason": sentence})  # it was partly erased


def _length_of_milestone(reading: tuple[str, dict[str, Any]]) -> int:
    _, details = reading
    return len(details.get("milestone", ""))


def _value(key: str, text: str) -> object:
    if key == "until":
        return datetime.fromisoformat(text).timestamp()
    if key == "points":
        return float(text)
    return int(text) if key in _NUMBERS else text


def _member_of_staff(db: Database, name: str) -> int:
    """Find the person. Version 3 kept no row of one who had left, so that is made here."""
    found = db.value("SELECT id FROM people WHERE role != 'student' AND name = ?", name)
    query = "INSERT INTO people (role, name, has_left) VALUES ('assistant', ?, 1) RETURNING id"
    return int(found or db.value(query, name))
