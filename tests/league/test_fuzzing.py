"""Whatever is typed or exported, a parser gives a usable result or a UserError."""

import csv
import io
import os
from contextlib import suppress
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from simplerace_league.course.milestones import LateRules, days_after
from simplerace_league.people.class_list import parse_class_list
from simplerace_league.people.enrolment import enrol
from simplerace_league.settings import parse_deadline, parse_settings
from simplerace_league.times import iso_time
from simplerace_protocol.errors import UserError
from tests.league.sheets import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, fill

# For a longer search, set FUZZ_EXAMPLES to some thousands.
fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 50)),
    suppress_health_check=[HealthCheck.too_slow],
)

ROSTER = "student id,name,email,team\n071,Ann A,a@x.org,Red\n72,Bo B,b@x.org,Red\n,Cy C,c@x.org,\n"
CELLS = st.text(max_size=6) | st.sampled_from(
    [
        *("", "-", "#", "0", "71", "071", "72.0", "1,5", "1.2.3", "٣", "²", "9" * 400, "EX", "=1"),
        *("ID", "Student", "Section", "Username", "name", "email", "team", "alias", "Last name"),
        *("Ann A", "A, Ann", "a@x.org", "ann@example.org", "Red", "RED", "Points Possible"),
        *("Week 4", "Week 8 (3)", "Week 8 (Real)", "Week 8 Points Grade", "Week 8 |3", "---"),
    ]
)
ZONES = ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Monrovia", "UTC"]
DATES = st.from_regex(
    r"(20[0-3][0-9]|1999|2999|0001|9999)-(0[0-4]|09|1[0-3])-[0-3][0-9]"
    r"([Tt ][0-2][0-9]:[0-6][09](:[0-6][09](\.[0-9]{1,8})?)? ?([Zz]|[+-][0-2][0-9](:?[0369]0)?)?)?",
    fullmatch=True,
)
VALUES = st.sampled_from(
    [
        *("0", "1", "-1", "2.5", "1e-320", "1e308", "-1e308", "inf", "nan", "true", "9" * 400),
        *('""', '" "', '"gp"', '"5"', '"\\u0000"', "[]", "[1, 1]", "[0, 5]", "[-1e308, 1e308]"),
        *("[nan, 1]", "{}", "{steps = 0}", "{steps = 9}", "{map = 1}", '{map = ""}', "[{}]"),
        *("17:00:00", "2027-02-12", "2027-02-12 17:00"),
    ]
)


@st.composite
def edited(draw, texts):
    """A table in which a few cells, rows or columns were replaced, repeated or lost."""
    rows = list(csv.reader(draw(st.sampled_from(texts)).splitlines()))
    for _ in range(draw(st.integers(1, 4))):
        row = draw(st.sampled_from(rows))
        at = draw(st.integers(0, len(row)))
        match draw(st.sampled_from(["cell", "cell", "cell", "cut", "row", "column", "no column"])):
            case "cell":
                row[at : at + 1] = [draw(CELLS)]
            case "cut":
                del row[at:]
            case "row":
                rows.append(list(row))
            case "column":
                rows = [each[: at + 1] + each[at:] for each in rows]
            case "no column":
                rows = [each[:at] + each[at + 1 :] for each in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=draw(st.sampled_from(",;\t"))).writerows(rows)
    return text.getvalue().encode()


@fuzz
@given(edited([ROSTER, CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE]))
@example(b"name,email\nCy C,\nCy C,c@x.org\n")
def test_importing_any_class_list_again_changes_nothing(data):
    try:
        rows = parse_class_list(data).rows
        first = enrol(rows, [], [], aliases=False)
    except UserError:
        return
    students = [each._replace(number=at) for at, each in enumerate(first.students)]
    again = enrol(rows, first.new_teams, students, aliases=False)
    assert (again.students, again.new_teams, again.new_aliases) == (students, [], [])


@fuzz
@given(edited([CANVAS, MOODLE, BLACKBOARD, BRIGHTSPACE]))
def test_any_gradebook_export_gives_a_table_of_known_students(data):
    with suppress(UserError):
        done = fill(data)
        text = done.data.decode("utf-16" if done.suffix == ".xls" else "utf-8-sig")
        widths = [
            {len(row) for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator)}
            for separator in ",;\t"
        ]
        assert any(len(each) == 1 and min(each) > 2 for each in widths)
        assert 1 <= done.students <= 3


@fuzz
@given(DATES | st.text("0123456789-:TW+Z .٣", max_size=24), st.sampled_from(ZONES))
def test_any_deadline_is_shown_as_a_time_that_reads_back(text, name):
    zone = ZoneInfo(name)
    try:
        deadline = parse_deadline(text, zone)
    except UserError:
        return
    assert 23 * 3600 <= days_after(deadline, 1, zone) - deadline <= 25 * 3600
    if "2000" <= (shown := iso_time(deadline, zone)) < "3000":
        assert 0 <= deadline - parse_deadline(shown, zone) < 1


def lines(usual, others):
    """The usual keys of a table, of which up to two get another value."""
    changes = st.dictionaries(st.sampled_from([*usual, *others]), VALUES | DATES, max_size=2)
    return changes.map(lambda each: [f"{key} = {value}" for key, value in (usual | each).items()])


@fuzz
@given(
    st.sampled_from(["", 'timezone = "Europe/Berlin"']),
    lines({"name": '"One"', "due": "2027-02-12"}, ["trials", "rules", "secret"]),
    lines({"points": 1}, ["score", "between", "above", "beats", "finals_place", "ladder_place"]),
    lines({}, ["grace_days", "penalty_percent", "max_days"]),
)
def test_any_milestone_that_is_accepted_can_be_marked(zone, milestone, goal, late):
    goals = f"goals = [{{{', '.join(goal + ['score = 1'] * (len(goal) == 1))}}}]"
    text = "\n".join([zone, "[late]", *late, "[[milestones]]", *milestone, goals])
    with suppress(UserError):
        found = parse_settings(text.encode())
        ((goal,),) = (each.goals for each in found.course)
        assert found.milestone_settings and LateRules(**dict(found.late)).describe()
        assert goal.describe(higher_wins=True)
        assert goal.rival if goal.kind in ("above", "beats") else goal.figures
        assert all(abs(each - goal.figures[0]) < float("inf") for each in goal.figures)
