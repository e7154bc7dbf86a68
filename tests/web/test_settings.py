"""Editing league.toml from the staff pages."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from simplerace_league.operations import Unconfirmed
from simplerace_league.settings import Settings, commented
from tests.league import ops
from tests.league.harness import NOON, Season
from tests.support import refused
from tests.web.harness import open_site, staff

GOALS = [{"score": 1, "points": 2}]
WEEK = {"due": "2099-02-12 17:00", "goals": GOALS}
BY_HAND = """\
name = "Old"  # on every page
sandbox = "none"
timezone = "Europe/Berlin"
format = 2
updates_close = 2099-03-01T17:00  # the whole minute
late.max_days = 3
limits = {processes = 16}

[[milestones]]  # the first
name = "One"
due = 2099-01-01
[[milestones.goals]]
score = 3  # easy
points = 1
[milestones.rules]
steps = 30

# About the second.
[[milestones]]
name = "Two"
due = 2099-02-01T12:00:00
goals = [{score = 5, points = 2}]

# About the rules.
[rules]
steps = 20
# [finals_rules]"""


@pytest.fixture
def league(tmp_path):
    with closing(Season(tmp_path / "league", sandbox="none", steps=20)) as made:
        yield made


def write(league, text):
    (league.folder / "league.toml").write_bytes(text.encode())
    league.reload_settings()


def text_of(league):
    return (league.folder / "league.toml").read_bytes().decode()


def edit(league, confirm=False, **changes):
    """Returns what it asks first, if anything."""
    revision = league.do(ops.editable_settings).revision
    try:
        league.do(ops.edit_settings, revision, changes, confirm=confirm)
    except Unconfirmed as question:
        return question.will
    return ()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_keeps_every_comment_and_every_other_meaning(league, ending):
    write(league, BY_HAND.replace("\n", ending))
    close = league.status().updates_close
    assert not edit(
        league,
        name='A "new" one',
        entries_close="2099-02-01 09:30",
        late={"max_days": None, "grace_days": 1},
        limits={"disk_mb": 9},
        rules={"drag": 0.3},
        finals_rules={"steps": 40},
        ladder={"on": True},
        milestones={"One": None, "Two": {"name": "2", "rules": {"steps": 50}}, "Three": WEEK},
    )
    text, settings = text_of(league), league.settings
    for line in BY_HAND.splitlines():
        assert line.partition("#")[2] in text
    assert text.count("\n") == text.count(ending)
    assert (settings.name, settings.sandbox) == ('A "new" one', "none")
    assert league.status().updates_close == close
    assert settings.entries_close.isoformat() == "2099-02-01T09:30:59.999999+01:00"
    assert (settings.late.max_days, settings.late.grace_days) == (7, 1)
    assert (settings.limits.processes, settings.limits.disk_mb) == (16, 9)
    assert (settings.rules, settings.finals_rules) == ({"steps": 20, "drag": 0.3}, {"steps": 40})
    assert [(m.name, m.rules) for m in settings.milestones] == [("2", {"steps": 50}), ("Three", {})]


@pytest.mark.parametrize(
    "text",
    [
        BY_HAND,
        'milestones = [{name = "One", due = 2099-01-01, goals = [{score = 3, points = 1}]}]',
        '[[milestones]]\nname = "One"\ndue = 2099-01-01\ngoals = [{score = 3, points = 1}]\n'
        "rules.drag = 0.1\n[rules]\n# [finals_rules]\n",
    ],
)
def test_milestones_are_edited_however_the_file_writes_them(league, text):
    write(league, text)
    one = {"goals": GOALS, "secret": False, "rules": {"steps": 33}}
    edit(league, milestones={"One": one, "New": WEEK}, sparring=True)
    first, *_, last = league.settings.milestones
    assert (first.goals[0].points, first.secret, first.rules["steps"]) == (2, False, 33)
    assert last.due.second == 59 and league.settings.sparring
    edit(league, milestones=dict.fromkeys(["One", "Two", "New"]))
    assert not league.settings.milestones
    edit(league, milestones={"Again": WEEK})
    assert [each.name for each in league.settings.milestones] == ["Again"]


def test_sending_back_what_was_read_changes_nothing(league):
    write(league, BY_HAND)
    written = league.do(ops.editable_settings).settings
    assert written["updates_close"] == "2099-03-01 17:00" and "sandbox" not in written
    edit(league, **written)
    assert text_of(league) == BY_HAND and not league.do(ops.history_of)


@pytest.mark.parametrize(
    ("changes", "code", "field"),
    [
        *(({key: "x"}, "only_in_file", key) for key in ("sandbox", "python", "cluster", "entry")),
        ({"workers": 9}, "only_in_file", "workers"),
        ({"show_game_source": True}, "only_in_file", "show_game_source"),
        ({"Sandbox": "none"}, "unknown_key", "Sandbox"),
        ({"toolchains": ["/opt"]}, "only_in_file", "toolchains"),
        ({"limits": {"python": "x"}}, "unknown_key", "limits.python"),
        ({"rules": {"steps = 1\npython": 1}}, "unknown_key", "rules.steps = 1\npython"),
        ({"name": 'x"\npython = "y'}, "bad_value", "name"),
        ({"name": "\ud800"}, "bad_value", "name"),
        ({"name": {"a": 1}}, "bad_value", "name"),
        ({"ladder": None}, "bad_value", "ladder"),
        ({"rules": {"map": "other.json"}}, "only_in_file", "rules.map"),
        ({"finals_rules": {"map": "speedway"}}, "only_in_file", "finals_rules.map"),
        ({"finals_rules": {"map": None}}, "only_in_file", "finals_rules.map"),
        ({"game": "hockey"}, "only_in_file", "finals_rules.map"),
        (
            {"milestones": {"A": WEEK | {"rules": {"map": "own.json"}}}},
            "only_in_file",
            "milestones.A.rules.map",
        ),
        ({"milestones": {"A": {"goals": GOALS}}}, "missing_key", "milestones.A.due"),
        ({"trials": 0}, "bad_value", "trials"),
        ({"step_ms": float("nan")}, "bad_value", "step_ms"),
        ({"updates_close": "soon"}, "bad_time", "updates_close"),
        ({"name": "x" * 70_000}, "file_too_large", None),
    ],
)
def test_a_refused_edit_leaves_the_file_and_the_history(league, monkeypatch, changes, code, field):
    monkeypatch.setattr("simplerace_league.settings.file.read_map", lambda *_: "speedway")
    write(league, text := 'game = "circuit"\n[finals_rules]\nmap = "own.json"\n')
    with refused(code) as caught:
        edit(league, confirm=True, **changes)
    assert next(iter(caught.value.fields), None) == field
    assert text_of(league) == text and not league.do(ops.history_of)


def test_one_refusal_names_every_mistake_by_the_keys_that_were_sent(league):
    write(league, BY_HAND)
    goals = [{"between": [9, 1], "points": 1}, {"score": 1, "points": -6}]
    with refused("only_in_file") as caught:
        edit(
            league,
            workers=2,
            registration="code",
            late={"grace_days": -1},
            ladder={"trials": 5},
            rules={"mass": 1, "drag": "x"},
            milestones={"One": None, "Two": {"name": "2", "goals": goals}, "v1.0": {"due": "soon"}},
        )
    assert caught.value.fields.keys() == {
        *("workers", "registration_code", "late.grace_days", "ladder.trials"),
        *("rules.mass", "rules.drag", "milestones.v1.0.due", "milestones.v1.0.goals"),
        *("milestones.Two.goals.0.between", "milestones.Two.goals.1.points"),
    }


def test_an_added_key_is_under_no_heading_that_is_turned_off(league):
    write(league, commented(Settings.parse({"timezone": "UTC", "ladder": {"on": True}})))
    edit(league, updates_close="2099-01-01", ladder={"matches": 3}, rules={"steps": 30})
    write(league, text_of(league).replace("# [limits]", "[limits]").replace("# [late]", "[late]"))
    settings = league.settings
    assert (settings.updates_close.year, settings.ladder.matches) == (2099, 3)


def test_each_removed_key_stays_as_a_comment(league):
    lines = ["late.max_days = 3  # a", "sparring = true  # b", "late.grace_days = 1  # c"]
    write(league, "\n".join(lines))
    edit(league, sparring=None, late={"max_days": None, "grace_days": None, "penalty_percent": 5})
    assert all(f"# {line}\n" in text_of(league) for line in lines)
    assert dict(league.settings.late) == {"grace_days": 0, "penalty_percent": 5, "max_days": 7}


def test_the_trials_and_the_cap_follow_the_game_until_there_is_an_entry(league):
    write(league, commented(Settings.parse({"format": 2, "timezone": "UTC", "sandbox": "none"})))
    edit(league, rules={"drag": 0.3}, ladder={"on": True, "bots": ["sensible"]})
    assert "becomes rover" in edit(league, game="rover")[0] and league.game.name == "simplerace"
    edit(league, game="rover", confirm=True)
    assert league.settings.run_settings == Settings.parse({"game": "rover"}).run_settings
    league.enter("Red", next(iter(league.game.house_bots)))
    with refused("game_is_fixed"):
        edit(league, game="hockey", confirm=True)


def test_it_first_says_what_is_played_again_or_lost(league):
    due = datetime.fromtimestamp(NOON + 100, UTC).isoformat()
    assert not edit(league, milestones={"One": WEEK | {"due": due}}, rules={"steps": 21})
    league.enter("Red", "sensible")
    league.time += 200
    ops.advance(league, ops.LEAGUE)
    before = text_of(league)
    for changes, says in [
        ({"rules": {"steps": 22}}, "is played again"),
        ({"milestones": {"One": None}}, "no longer count once it is removed"),
        ({"milestones": {"One": {"name": "First", "due": "2099-01-01"}}}, "both another name"),
        ({"milestones": {"One": {"due": "2099-01-01"}}}, "opens again"),
        ({"milestones": {"Two": WEEK | {"due": due}}}, "played at once"),
        ({"late": {"grace_days": 3}}, "marks may change"),
        ({"updates_close": due}, "closes at once"),
    ]:
        assert says in edit(league, **changes)[0]
    assert text_of(league) == before
    seed = league.status().milestones[0].seed
    assert not edit(league, milestones={"One": {"name": "First"}})
    assert [(each.name, each.seed) for each in league.status().milestones] == [("First", seed)]


async def test_a_newer_edit_is_never_overwritten_and_the_history_keeps_no_code(league):
    headers = staff(league, "Teacher")
    async with open_site(league) as (http, _, _):
        read = await (await http.get("/api/staff/settings", headers=headers)).json()
        changes = {"name": "Mine", "registration": "code", "registration_code": "open-sesame"}
        body = {"revision": read["revision"], "settings": changes}
        assert (await http.post("/api/staff/settings", json=body, headers=headers)).status == 200
        assert "Mine" in await (await http.get("/league")).text()
        body["settings"] = {"name": "Stale"}
        assert (await http.post("/api/staff/settings", json=body, headers=headers)).status == 409
    last = league.do(ops.history_of)[-1]
    assert (league.settings.name, last.who) == ("Mine", "Teacher")
    assert '"Mine"' in last.what and "registration_code" in last.what and "sesame" not in last.what


@pytest.mark.slow
async def test_the_form_keeps_what_was_typed_when_the_file_has_changed(league, browser):
    write(league, BY_HAND)
    token = league.do(ops.add_staff, "Teacher", role="organiser").token
    async with open_site(league) as (http, _, _):
        page = await browser.new_page()
        await page.goto(f"{(await http.get('/team')).url}#token={token}")
        await page.wait_for_url("**/staff")
        await page.goto(f"{page.url}/settings")
        await page.get_by_label("Name", exact=True).fill("Mine")
        await page.get_by_role("button", name="Remove the milestone").first.click()
        await page.get_by_label("Points", exact=True).fill("4")
        await page.get_by_role("button", name="Add a milestone").press("Enter")
        for text in ("Three", "2099-02-20", "", "Scores in", "1", "9", "2"):
            await page.keyboard.type(text)
            await page.keyboard.press("Tab")
        write(league, BY_HAND.replace('"Old"', '"Theirs"').replace("steps = 20", "steps = 25"))
        await page.get_by_role("button", name="Save the settings").click()
        await page.get_by_text("They set name to Theirs.").wait_for()
        assert league.settings.name == "Theirs"
        await page.keyboard.press("Enter")
        await page.get_by_text("The settings are saved").wait_for()
    two, three = league.settings.milestones
    assert (league.settings.name, league.settings.rules) == ("Mine", {"steps": 25})
    assert (two.goals[0].points, three.name, three.goals[0].between) == (4, "Three", [1, 9])


@pytest.mark.slow
async def test_the_form_shows_every_mistake_beside_its_field(league, browser):
    write(league, BY_HAND)
    token = league.do(ops.add_staff, "Teacher", role="organiser").token
    async with open_site(league) as (http, _, _):
        page = await browser.new_page()
        await page.goto(f"{(await http.get('/team')).url}#token={token}")
        await page.wait_for_url("**/staff")
        await page.goto(f"{page.url}/settings")
        await page.get_by_label("Who may make a team").select_option("code")
        await page.get_by_label("Points", exact=True).last.fill("-6")
        await page.get_by_label("Free late days").fill("1,5")
        await page.get_by_text("Rules of the game").click()
        await page.locator("#rules").get_by_label("mass").fill("1")
        await page.get_by_text("Rules of the game").click()
        await page.get_by_role("button", name="Add a milestone").click()
        await page.get_by_role("button", name="Save the settings").click()
        await page.get_by_text("Correct 8 mistakes").wait_for()
        await page.locator("[name=registration_code]:focus").wait_for()
        beside = page.locator(".field:has([aria-invalid]) .mistake:visible")
        assert await beside.all_text_contents() == [
            "Signing up needs a code; give one for teams to type.",
            "Use a number above 0.",
            *["Give it a value."] * 2,
            *["Use a number."] * 2,
            "Use a whole number.",
            "Use a number from 5 to 100.",
        ]
        assert text_of(league) == BY_HAND
        await page.get_by_role("button", name="Remove the milestone").last.click()
        await page.get_by_role("button", name="Save the settings").click()
        await page.get_by_text("Correct 4 mistakes").wait_for()
        assert await beside.count() == 4
