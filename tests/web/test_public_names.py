"""No public name gives a student away, and no refusal tells who is enrolled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.people.students import Student
from tests.league import ops
from tests.web.harness import ask, configure, headers_of, open_site, read

ANN = Student(None, 0, "1001", "Lee, Ann", "alee7@example.edu")
WORDS = st.text("abcdeéñöxyz", min_size=2, max_size=8).map(str.title)
CASES = st.sampled_from([str, str.lower, str.upper])


@pytest.mark.parametrize(
    "name",
    ["Ann Lee", "ann", "Team Lee", "annlee", "AnnsBots 1001", "GoLee", "lee42", "Ánn", "alee7"],
)
def test_a_part_of_a_members_details_gives_them_away(name):
    assert gives_away(name, [ANN])


@pytest.mark.parametrize("name", ["Fleet", "Banners", "Group 7", "Team 100", "example"])
def test_other_names_do_not(name):
    assert not gives_away(name, [ANN], Mentions(spellings([ANN])))


@given(st.lists(WORDS, min_size=2, max_size=3), st.data())
def test_no_order_case_or_punctuation_hides_a_name(words, data):
    listed = data.draw(st.sampled_from([" ".join(words), f"{words[-1]}, {' '.join(words[:-1])}"]))
    student, case = Student(None, 0, "", listed, ""), data.draw(CASES)
    between = data.draw(st.sampled_from([" ", "-", "_", ".", " & ", ", "]))
    around = data.draw(st.sampled_from(["{}", "Team {}", "{} 2", "{}'s bots", "({})"]))
    some = data.draw(st.lists(st.sampled_from(words), min_size=1, max_size=3))
    assert gives_away(around.format(case(between.join(some))), [ANN, student])
    whole = data.draw(st.sampled_from([words, [words[-1], *words[:-1]]]))
    assert gives_away(around.format(case(between.join(whole))), [], Mentions(spellings([student])))
    assert not gives_away(around.format("Quick Pumps"), [student])


@pytest.fixture
async def http(season):
    configure(season, registration="open")
    async with open_site(season) as (session, _, _):
        yield session


@pytest.fixture
async def boss(season, http):
    token = season.do(ops.add_staff, "Teacher", role="organiser").token
    roster = (
        'group,id,name\nAnn Lee,1001,"Lee, Ann"\nBo Park & Cy Moss,1002,Bo Park\n'
        "Bo Park & Cy Moss,1003,Cy Moss\nRockets,1004,Di Ray\nFans of Di Ray,1005,Ed Fox\n"
        "Fox Hunt,1006,Flo Kim\n"
    )
    await http.post("/api/staff/roster", data=roster, headers=headers_of(token))
    return token


async def public_names(http, season):
    """The teams whose own name is on their public page."""
    pages = {team.name: await read(http, f"/league/teams/{team.id}") for team in season.teams()}
    assert all(team.alias in pages[team.name] for team in season.teams())
    return {name for name, page in pages.items() if name.replace("&", "&amp;") in page}


async def test_an_import_hides_names_that_give_a_student_away(season, http, boss):
    assert await public_names(http, season) == {"Rockets", "Fox Hunt"}


@pytest.mark.parametrize(
    ("name", "is_public"), [("Ray Guns", False), ("Ann Lee 2", False), ("Jets", True)]
)
async def test_a_rename_is_public_only_if_it_gives_nobody_away(season, http, boss, name, is_public):
    await ask(http, "/api/staff/rename", boss, team="Rockets", name=name)
    assert season.team_named(name).alias == (name if is_public else "Rockets")


async def test_a_merge_hides_a_name_that_now_gives_a_member_away(season, http, boss):
    await ask(http, "/api/staff/merge", boss, team="Fans of Di Ray", into="Fox Hunt", confirm=True)
    assert await public_names(http, season) == {"Rockets"}


async def test_a_sign_up_hides_its_members_and_tells_no_private_name(season, http, boss):
    answers = [
        await ask(http, "/api/teams", name=name, members=members)
        for name, members in (("Ann Lee", []), ("Al Low", []), ("Yu's bots", ["Yu Wang"]))
    ]
    assert [(status, made["team"]) for status, made in answers] == [
        (201, "Ann Lee (6)"),
        (201, "Al Low (7)"),
        (201, "Yu's bots (8)"),
    ]
    assert [made["alias"] for _, made in answers[:2]] == ["Ann Lee", "Al Low"]
    assert "Yu" not in answers[2][1]["alias"]


async def test_a_team_is_refused_only_the_names_of_its_own_members(season, http, boss):
    token = season.token("Rockets")
    tried = ("Di Ray", "ray guns", "1004", "Ann Lee", "Al Low", "Cy Moss")
    answers = [await ask(http, "/api/team/alias", token, alias=each) for each in tried]
    assert [status for status, _ in answers] == [400, 400, 400, 200, 200, 200]


async def test_a_refused_alias_does_not_tell_whether_a_member_was_enrolled(season, http, boss):
    answers = []
    for team, member in (("Jets", "Bo Park"), ("Owls", "Al Low")):
        token = (await ask(http, "/api/teams", name=team, members=[member]))[1]["token"]
        answers.append(await ask(http, "/api/team/alias", token, alias=member))
    assert answers[0] == answers[1] and answers[0][0] == 400
    season.do(ops.erase, "1002", confirm=True)
    assert not any(b"Bo Park" in each.read_bytes() for each in season.folder.glob("league.sqlite*"))
