"""A league that starts from an earlier one."""

import shutil
from contextlib import closing
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from simplerace_league.contest.handing_in import Bot
from simplerace_league.course.releases import flagged_sentences
from simplerace_league.next_year import create_from
from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import ORGANISER, PUBLIC
from simplerace_league.play import recording
from simplerace_league.settings.shifting import shifted_dates
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import DAY, NOON, Course, Season, erase, files_of, milestone
from tests.league.test_copies import BOT, BRAKER, DISGUISED, STEADY

ROSTER = "student_id,name,team\n1001,Quillon Vexley,Aces\n1002,Zorba Mintz,Bolts\n"
GOAL = milestone("One", 7, '{above = "Staff", points = 5}', "# a note of the teacher's")
ACES, BOLTS = "Aces (Robots, 2023)", "Bolts (Robots, 2023)"


class Later(Season):
    def __init__(self, old, folder, weeks=52, title=None):
        self.time = NOON
        create_from(old, folder, weeks, title, now=lambda: NOON)
        League.__init__(self, folder, lambda: self.time)

    def earlier(self):
        return sorted(team.name for team in self.read.earlier_teams().values())


@pytest.fixture
def old(tmp_path):
    keys = {"name": "Robots", "registration": "code", "registration_code": "sesame"}
    with closing(Course(tmp_path / "old", GOAL, **keys)) as league:
        league.roster(ROSTER)
        league.enter("Aces", BOT.format(BRAKER))
        league.enter("Bolts", "# of the Bolts")
        league.do(ops.add_entry, "Staff", Bot("builtin", "sensible"), NOON, benchmark=True)
        yield league


def contents(folder):
    """Readers of a running database take turns through its -shm file."""
    files = (each for each in folder.rglob("*") if each.is_file() and each.suffix != ".sqlite-shm")
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("typed", "weeks", "shifted"),
    [
        ("2026-03-01", 52, "2027-02-28"),
        ("2026-03-20 17:00", 2, "2026-04-03 17:00"),
        ("2026-03-20T16:00:00Z", 2, "2026-04-03 17:00:00"),
        pytest.param("2026-03-22 02:30", 1, "2026-03-29 02:30+01:00", id="skipped-hour"),
        pytest.param("2026-10-18 02:30", 1, "2026-10-25 02:30+01:00", id="repeated-hour"),
    ],
)
def test_every_date_keeps_its_time_on_the_clock(typed, weeks, shifted):
    def keys(date):
        return {"entries_close": date, "updates_close": date, "ladder": {"freeze": date}}

    given = keys(typed) | {"trials": 4, "milestones": [{"name": "One", "due": typed}]}
    changes = shifted_dates(given, weeks, ZoneInfo("Europe/Berlin"))
    assert changes == keys(shifted) | {"milestones": {"One": {"due": shifted}}}


def test_it_has_the_settings_benchmarks_and_staff_and_nothing_of_the_class(old, tmp_path):
    token = old.do(ops.add_staff, "Teacher", role="organiser").token
    old.do(ops.announce, "Welcome")
    with old.db.writing():
        old.people.set_platform_id(old.people.staff()[0].person, "sub-of-the-teacher")
        old.write.set_metadata("platform_course", {"issuer": "issuer-of-the-course"})
        old.write.update_team(old.team("Bolts").id, "alias", "Zorba's own")
    before = contents(old.folder)
    with closing(Later(old.folder, tmp_path / "new", title="Robots II")) as new:
        assert new.settings.name == "Robots II"
        assert new.settings.course[0].due == old.settings.course[0].due + 364 * DAY
        assert new.settings.registration_code
        assert "# a note of the teacher's" in (new.folder / "league.toml").read_text()
        assert new.id != old.id
        assert new.status().seed != old.status().seed
        assert [(each.name, each.is_benchmark) for each in new.teams()] == [("Staff", True)]
        assert [(each.name, each.role) for each in new.people.staff()] == [("Teacher", "organiser")]
        assert new.people.caller_with_token(token) is None
        assert not new.do(ops.history).history
        assert new.earlier() == [ACES, "Team no. 2 (Robots, 2023)"]
    stored = b"".join(contents(new.folder).values())
    for private in (b"Vexley", b"Zorba", b"sesame", b"Welcome", b"sub-of-", b"issuer-of-"):
        assert private not in stored
    assert contents(old.folder) == before


def test_a_league_of_an_older_release_is_not_changed(tmp_path):
    stored = Path(__file__).parents[1] / "stored/v1.1/course-league"
    old = shutil.copytree(stored, tmp_path / "old")
    before = sorted(old.rglob("*")), contents(old)
    with closing(Later(old, tmp_path / "new")) as new:
        assert len(new.earlier()) == 1
    assert (sorted(old.rglob("*")), contents(old)) == before


@pytest.mark.parametrize(
    ("name", "weeks", "code"),
    [
        ("new", 1, "past_date"),
        ("new", -1, "bad_value"),
        ("old/new", 52, "bad_value"),
        ("old", 52, "exists"),
        ("new", 52, "no_files"),
    ],
)
def test_a_failure_leaves_nothing(old, tmp_path, name, weeks, code):
    old.archive_path(old.team("Bolts").versions[0].content).unlink()
    with pytest.raises(UserError) as refusal:
        create_from(old.folder, tmp_path / name, weeks, now=lambda: NOON + 100 * DAY)
    assert refusal.value.code == code
    assert [*tmp_path.iterdir()] == [old.folder]


def test_earlier_entries_outlast_a_backup_and_another_year_unless_erased(old, tmp_path):
    with closing(Later(old.folder, tmp_path / "second")) as second:
        assert second.earlier() == [ACES, BOLTS]
        (backup := tmp_path / "backup").mkdir()
        second.do(ops.backup, backup)
        with closing(Later(backup, tmp_path / "third")) as third:
            assert third.earlier() == [ACES, BOLTS]
        with pytest.raises(Unconfirmed):
            second.do(ops.erase_earlier, "aces")
        second.do(ops.erase_earlier, "aces", confirm=True)
        assert len([*(second.folder / "entries").iterdir()]) == 1
        assert b"Aces" not in b"".join(contents(second.folder).values())
        with closing(Later(second.folder, tmp_path / "other")) as other:
            assert other.earlier() == [BOLTS]
            other.do(ops.erase_earlier, everyone=True, confirm=True)
            assert not [*(other.folder / "entries").iterdir()]
    erase(old, "1002")
    with closing(Later(old.folder, tmp_path / "last")) as last:
        assert last.earlier() == [ACES]


@pytest.mark.slow
async def test_a_copy_of_an_earlier_entry_is_flagged_for_staff_alone(old, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "STEPS", 2250)
    with closing(Later(old.folder, tmp_path / "new")) as new:
        copy = new.enter("Copiers", files_of(BOT.format(DISGUISED)))
        honest = new.enter("Honest", BOT.format(STEADY))
        new.time += 372 * DAY
        await new.play()
        (said,) = flagged_sentences(new, new.status().milestones[0], {copy.id, honest.id})
        assert said.startswith(f"Copiers (version 1) drives like {ACES} (version 1)")
        bots = ops.bots_to_compare(new, ORGANISER, None).bots
        assert [each.name for each in bots if each.kind == "earlier"] == [ACES, BOLTS]
        await new.finals()
        new.do(ops.publish, confirm=True)
        assert len(ops.standings(new, PUBLIC).qualifying) == 3
        assert not any(map(new.read.team, new.read.earlier_teams()))
        (out := tmp_path / "export").mkdir()
        new.do(ops.export, out)
        assert b"(Robots, 2023)" not in b"".join(contents(out).values())


def test_erasing_everyone_takes_the_earlier_entries_too(old, tmp_path):
    with closing(Later(old.folder, tmp_path / "new")) as new:
        new.do(ops.import_roster, b"student_id,name,team\n7,Una Pell,Cogs\n8,Ivo Rask,Dots\n")
        new.enter("Cogs", "# of the Bolts")
        assert not erase(new, "8").earlier_teams and new.earlier() == [ACES, BOLTS]
        report = erase(new)
        assert (report.earlier_teams, report.same_code) == (2, [])
        assert not [*(new.folder / "entries").iterdir()]
        assert b"Aces" not in b"".join(contents(new.folder).values())
