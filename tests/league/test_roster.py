import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_league.people.class_list import parse_class_list
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import gradebook, notes_on_students, tokens_in
from tests.support import refused, simplerace

CLEAN = "student id,name,email,group\n007,Zoë A,a@example.org,Red\n8,Student B,b@example.org,Red\n"


def fields(text):
    rows = parse_class_list(text.encode()).rows
    return [(row.team, row.alias, row.student_id, row.name, row.email) for row in rows]


def enrol_text(league, text, **options):
    """Returns the new tokens. The league keeps the notes."""
    done = league.do(ops.import_roster, text.encode(), **options)
    league.notes = notes_on_students(done)
    return tokens_in(done.csv)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN.replace(",", ";"), id="semicolons"),
        pytest.param(CLEAN.replace(",", "\t"), id="tabs"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="bom-crlf"),
        pytest.param(CLEAN.replace("\n", "\r"), id="cr"),
        pytest.param("Class list, spring\n,,,\n" + CLEAN, id="title"),
        pytest.param("Teams\n" + CLEAN, id="title-like-a-heading"),
        pytest.param("sep=;\n" + CLEAN.replace(",", ";"), id="excel-hint"),
        pytest.param(CLEAN.replace("\n", ",,\n,,,\n\n"), id="empty-rows-and-columns"),
        pytest.param(CLEAN.replace(",", " , "), id="spaces"),
        pytest.param(CLEAN.replace("ë", "e\u0308"), id="decomposed"),
        pytest.param(CLEAN + CLEAN.partition("\n")[0], id="repeated-header"),
        pytest.param(
            "First name,Surname,ID number,Email address,Groups\n"
            "Zoë,A,007,a@example.org,Red\nStudent,B,8,b@example.org,Red",
            id="moodle",
        ),
        pytest.param(
            "Student,ID,SIS User ID,EMAIL,group_name\n    Points Possible,,,,\n"
            "Zoë A,1,007,a@example.org,Red\nStudent B,2,8,b@example.org,Red",
            id="canvas",
        ),
    ],
)
def test_a_list_as_people_save_it_reads_like_a_clean_one(text):
    assert fields(text) == [
        ("Red", "", "007", "Zoë A", "a@example.org"),
        ("Red", "", "8", "Student B", "b@example.org"),
    ]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"red\nblue\n", "no_header"),
        (b"team\n", "no_rows"),
        (CLEAN.encode("utf-16-le"), "bad_encoding"),
        (CLEAN.encode("cp1252"), "bad_encoding"),
        (b"name,team\nA, B,Red\n", "bad_csv"),
        (b"id,name\n1.23457E+11,A\n", "rounded_id"),
        (b"team\nRed\x1b[2J\n", "unprintable_text"),
    ],
)
def test_an_unclear_list_is_refused_with_its_cause(data, code):
    with refused(code):
        parse_class_list(data)


@given(st.text('team,;"\n\r\t idn', max_size=40))
def test_any_text_gives_rows_or_a_sentence(text):
    try:
        assert all(row.team or row.student for row in parse_class_list(text.encode()).rows)
    except UserError as error:
        assert error.code in (
            "no_header",
            "no_rows",
            "bad_csv",
            "repeated_column",
            "unknown_heading",
        )


def test_a_bare_column_makes_teams_whose_tokens_are_stored_only_as_hashes(season):
    tokens = enrol_text(season, "team\nRed\nBlue\nred\n")
    assert list(tokens) == ["Red", "Blue"]
    assert season.team_with_id(ops.caller_with_token(season, tokens["Blue"]).team).name == "Blue"
    assert tokens["Blue"] not in "".join(season.db._connection().iterdump())


def test_students_without_a_group_are_teams_behind_made_up_aliases(season):
    enrol_text(season, "id,name\n1,Student A\n2,Student A\n3,Student C\n")
    found = list(season.teams())
    assert [team.name for team in found] == ["Student A (1)", "Student A (2)", "Student C"]
    assert not any("Student" in team.alias for team in found)


def test_importing_again_moves_students_drops_nobody_and_issues_only_new_tokens(season):
    enrol_text(season, CLEAN)
    assert enrol_text(season, CLEAN) == {}
    tokens = enrol_text(season, "id,name,team,alias\n8,Student B,Blue,Bolt\n")
    assert list(tokens) == ["Blue", "Red"]  # the student knows Red's old one
    rows = [(row["student_id"], row["team"], row["alias"]) for row in gradebook(season)]
    assert rows == [("007", "Red", "Red"), ("8", "Blue", "Bolt")]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("id,team\n1,Red\n1,Blue\n", "repeated_student"),
        ("team,alias\nRed,X\nBlue,x\n", "name_taken"),
        ("team,alias\nR,X\nR,Y\n", "several_aliases"),
    ],
)
def test_a_list_that_contradicts_itself_changes_nothing(season, text, code):
    with refused(code):
        enrol_text(season, text)
    assert not season.teams()


def test_every_student_in_two_teams_is_named_at_once(season):
    with pytest.raises(UserError, match=r"2 and 4 are both '1' \(in Red and Blue\), lines 3 and 5"):
        enrol_text(season, "id,team\n1,Red\n2,Red\n1,Blue\n2,Blue\n")


def test_an_import_says_what_it_changed_and_skips_a_row_that_is_there_twice(season):
    enrol_text(season, "id,team\n1,Red\n2,Blue\n2,Blue\n3,Red\n")
    enrol_text(season, "id,team\n1,Red\n2,Red\n")
    moved, emptied, kept, _ = season.notes
    assert moved == "Student 2 moved from Blue to Red."
    assert emptied.startswith("Blue has no students") and kept.startswith("Student 3 is not")


def test_a_student_who_entered_before_the_list_came_keeps_that_team_and_gets_an_alias(season):
    season.enter("Student A", "gp")
    enrol_text(season, "id,name\n1,Student A\n")
    (row,) = gradebook(season)
    assert (row["student_id"], row["version"]) == ("1", "1")
    assert "Student" not in row["alias"]
    enrol_text(season, "id,name\n1,Student A\n")
    assert gradebook(season) == [row]


def test_a_team_that_the_roster_lacks_is_refused_unless_it_is_declared_new(season, tmp_path):
    enrol_text(season, "id,name,team\n1,Student One,Green\n2,Other,Team 2\n")
    (tmp_path / "bot.py").write_text("pass")

    def add(team, bot=tmp_path / "bot.py", *flags):
        return simplerace("league", "add", season.folder, team, bot, *flags, check=False)

    assert "write Green" in add("Gren", "gp").stderr
    assert "write Green" in add("student one").stderr
    assert "as a new team. See `simplerace league add --new-team`" in add("Team 3").stderr
    assert len(season.teams()) == 2
    assert "Gren, version 1" in add("Gren", "gp", "--new-team").stdout
    assert "Baseline, version 1" in add("Baseline", "gp").stdout


def test_the_gradebook_overwrites_no_marks_and_leaves_out_an_emptied_team(season, tmp_path):
    enrol_text(season, "id,team\n1,Rde\n")
    enrol_text(season, "id,team\n1,Red\n")
    assert [row["team"] for row in gradebook(season)] == ["Red"]
    (marked := tmp_path / "marks.csv").write_text("mine")
    assert "exists" in simplerace("league", "gradebook", season.folder, marked, check=False).stderr
    assert marked.read_text() == "mine"


async def test_the_gradebook_has_every_student_and_keeps_text_as_text(season):
    enrol_text(season, CLEAN + "9,=1+1,,@Blue\n")
    season.enter("Red", "gp")
    await season.finals()
    first, second, idle = gradebook(season)
    assert first["score"] == second["score"] != ""
    assert (first["verdict"], first["run"], first["rank"]) == ("ok", "closing", "1")
    assert (idle["name"], idle["team"]) == ("'=1+1", "'@Blue")
    assert (idle["verdict"], idle["score"]) == ("no_entry", "")


def test_sources_get_a_safe_folder_each_and_identical_ones_are_flagged(season, tmp_path):
    season.enter("../up", {"bot.py": "a = 1\n"})
    season.enter("up", {"mine.py": "a = 1\r\n"})
    season.enter("other", "a = 2\n")
    assert season.do(ops.write_sources, tmp_path / "out").sentences == [
        "Identical entries: ../up, up"
    ]
    found = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*/*.py"))
    assert found == ["out/other/bot.py", "out/up.2/mine.py", "out/up/bot.py"]


def test_a_repeat_in_another_case_counts_once_and_a_likely_typo_is_named(season):
    text = "id,group\n1,Red Rockets\n1,red  rockets\n2,Red Rokets\n3,Team 1\n4,Team 2\n5,Team1\n"
    assert len(enrol_text(season, text)) == 5
    slip, space, _ = season.notes
    assert "Red Rockets and Red Rokets are two teams" in slip and "Team 1 and Team1" in space
