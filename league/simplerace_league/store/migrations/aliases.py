"""Up to version 3, a team kept its name in public unless that was exactly a student's."""

from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.store.database import Database
from simplerace_league.store.people import People


def hide_students(db: Database) -> None:
    people = People(db)
    dropped = people.dropped_students()
    the_class = Mentions(spellings([*people.students(), *dropped]))
    taken = {name.casefold() for row in db.rows("SELECT name, alias FROM teams") for name in row}
    for team, name in db.rows(
        "SELECT id, name FROM teams WHERE name = alias AND removed IS NULL AND landmark IS NULL "
        "AND NOT benchmark"
    ):
        members = [*people.students(team), *(each for each in dropped if each.team == team)]
        if gives_away(name, members, the_class):
            db.rows("UPDATE teams SET alias = ? WHERE id = ?", made_up_alias(taken), team)
