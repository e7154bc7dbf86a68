"""The built-in bots as steps, on a team's page and in the API."""

from contextlib import closing

import pytest
from playwright.async_api import expect

from simplerace_cli.checks import games as game_checks
from simplerace_games import find_game
from simplerace_league.contest.aim import Aim, Step
from simplerace_league.contest.handing_in import Bot
from simplerace_protocol.errors import UserError
from tests.installing import template
from tests.league import ops
from tests.league.harness import Course
from tests.web.harness import bearer, open_site, read
from tests.web.test_handing_in import sign_in
from tests.web.test_states import upload

STANDARD = {"rules": {}}


@pytest.fixture
def course(tmp_path):
    with closing(Course(tmp_path / "league", "", **STANDARD)) as made:
        yield made


def aim(course):
    return ops.own_status(course, course.caller("Red")).aim


def scored(course, score):
    upload(course, "Red", score)
    course.go_to(0.1)
    return aim(course)


def add_benchmark(course, name, bot):
    course.do(ops.add_entry, name, bot, course.time, benchmark=True)


@pytest.mark.parametrize(
    ("game", "score", "passed", "ahead", "distance"),
    [
        ("simplerace", 12, ["greedy", "sensible"], "neat", 2.4),
        ("simplerace", 10.7, [], "greedy", 0),
        ("hockey", 1, ["chaser", "striker", "elman", "linear-mirrored"], None, None),
        ("circuit", 7000, ["cruiser"], "driver", 244.24),
        ("rover", 30_000, ["beeline"], "swerver", 956.5),
    ],
)
def test_a_score_has_its_place_among_the_bots(course, game, score, passed, ahead, distance):
    course.rewrite("", game=game, **STANDARD)
    found = scored(course, score)
    assert [step.bot for step in found.steps if step.passed] == passed
    assert (found.score, found.next, found.distance) == pytest.approx((score, ahead, distance))


@pytest.mark.parametrize(
    ("game", "rules"), [("simplerace", {"steps": 99}), ("circuit", {"map": "oval"})]
)
def test_other_rules_have_only_the_built_in_benchmarks(course, game, rules):
    course.rewrite("", game=game, rules=rules)
    assert scored(course, 7) == Aim(7, [], None, None)
    bot = next(iter(course.game.house_bots))
    add_benchmark(course, "House", Bot("builtin", bot))
    add_benchmark(course, "Staff", course.bot(20))
    assert aim(course).steps == []
    course.go_to(0.2)
    assert aim(course) == Aim(7, [Step(bot, 10, passed=False)], bot, 3)


def test_closing_scores_are_secret_until_they_are_published(course):
    add_benchmark(course, "House", Bot("builtin", "greedy"))
    before = scored(course, 9)
    assert before.steps[0] == Step("greedy", 10, passed=False)
    course.scores = {course.bot(9).content: 11, "greedy": 8}
    course.do(ops.close)
    course.go_to(0.2)
    assert aim(course) == before
    course.do(ops.publish)
    assert (aim(course).score, aim(course).steps[0]) == (11, Step("greedy", 8, passed=True))


def test_standard_rules_after_the_close_do_not_make_its_scores_standard(course):
    course.rewrite("", rules={"steps": 99})
    scored(course, 7)
    course.do(ops.close)
    course.go_to(0.2)
    course.rewrite("", **STANDARD)
    assert aim(course) == Aim(7, [], None, None)
    course.do(ops.publish)
    assert aim(course) == Aim(7, [], None, None)


def declaring(scores):
    short = ('"whole")] = 300', '"whole")] = 20')
    return template("sumo", short, ("house_scores={}", f"house_scores={scores}"))


def test_a_plug_in_gives_its_steps_and_the_check_plays_them(course, install):
    install("sumo", declaring({"careful": 7, "simple": 2}))
    course.rewrite("", game="sumo", **STANDARD)
    steps = [Step("simple", 2, passed=True), Step("careful", 7, passed=False)]
    assert scored(course, 3) == Aim(3, steps, "careful", 4)
    with pytest.raises(game_checks.Failed, match="house_scores says 2"):
        game_checks.house_scores_are_true(course.game)


@pytest.mark.parametrize("scores", [{"nobody": 1}, {"simple": "1"}])
def test_a_plug_in_with_a_bad_score_is_refused(install, scores):
    install("sumo", declaring(scores))
    with pytest.raises(UserError, match="house_scores gives"):
        find_game("sumo")


async def test_the_page_and_the_api_show_the_steps(course, browser):
    scored(course, 15)
    async with open_site(course) as (http, _, port):
        shown = (await (await http.get("/api/team", headers=bearer(course, "Red"))).json())["aim"]
        assert shown["steps"][-1] == {"bot": "champion", "score": 26.9, "passed": False}
        assert "The first bot to pass is <b>greedy" in await read(
            http, "/team", course.token("New")
        )
        page = await browser.new_page()
        await sign_in(page, f"http://127.0.0.1:{port}", course.token("Red"))
        await expect(page.locator("#aim .passed b")).to_have_text(["greedy", "sensible", "neat"])
        await expect(page.locator("#aim [aria-current] b")).to_have_text("ctrnn")
        await expect(page.locator("#aim")).to_contain_text("raise your score by 1.40")
