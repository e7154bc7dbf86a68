"""What a spectator or a driver is told when a match ends, over real sockets."""

import asyncio
import html
import re
from contextlib import closing

import pytest

from simplerace_games import GAMES
from simplerace_server.play.animation import Side, match_ending
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_server.play.replay import RecordedTrial, Replay
from simplerace_web import live_matches
from simplerace_web.viewer_frames import animation_of
from tests.league import ops
from tests.league.harness import Season
from tests.server.harness import eventually
from tests.web.harness import COAST, open_site


async def played(arena, name, bots, trials=1, **rules):
    game, live = GAMES[name], arena.new_watcher()
    match = Match(game, game.rules(rules), 1, [Block(range(trials), tuple(range(len(bots))))])
    results = await play(match, [Player(bot, bot) for bot in bots], arena.clock, [live])
    return live.id, [sum(each.score for each in own) for own in results]


async def messages_of(http, match_id):
    async with http.ws_connect(f"/sockets/watch/{match_id}") as socket:
        return [message.json() async for message in socket]


@pytest.mark.parametrize(
    ("game", "bots", "steps", "headline", "why"),
    [
        ("simplerace", ["greedy", "gp"], 300, "{best} won", "gp took {1} waypoints."),
        ("hockey", ["striker", "chaser"], 5, "It is a draw", "The time ran out"),
        ("circuit", ["driver"], 200, "driver scored {0:.0f} m", "finished 0 laps"),
        ("rover", ["swerver"], 1556, "swerver scored {0:,} ms", "Run 5 "),
    ],
)
async def test_a_finished_match_keeps_its_words_last_frame_and_result(
    game, bots, steps, headline, why
):
    async with open_site() as (http, arena, _):
        match_id, scores = await played(arena, game, bots, steps=steps)
        page = html.unescape(await (await http.get(f"/watch/{match_id}")).text())
        _, frame, last = await messages_of(http, match_id)
    words = GAMES[game].words
    for text in (words.title, words.aim, words.score_label, *words.key.values(), f"?game={game}"):
        assert text in page
    assert frame["step"] == steps or game == "rover"
    assert last["ending"]["headline"] == headline.format(
        *scores, best=bots[scores.index(max(scores))]
    )
    assert why.format(*scores) in " ".join(last["ending"]["lines"])


async def test_a_live_match_tells_two_players_of_one_name_apart():
    async with open_site() as (http, arena, _):
        match_id, _ = await played(arena, "simplerace", ["gp", "gp"], steps=5)
        assert (await messages_of(http, match_id))[0]["names"] == ["gp (1)", "gp (2)"]


@pytest.mark.parametrize(
    ("verdicts", "headline"),
    [
        (["timeout", "ok"], "b won"),
        (["ok", "closed"], "a won"),
        (["ok", "ok"], "It is a draw"),
        (["timeout", "closed"], "Nobody finished"),
    ],
)
def test_a_failure_loses_to_a_bot_that_scores_nothing(verdicts, headline):
    game = GAMES["simplerace"]
    seats = [{"name": n, "score": 0, "verdict": v} for n, v in zip("ab", verdicts, strict=True)]
    trial = RecordedTrial.parse({"trial": 0, "seats": seats})
    replay = Replay(game=game.name, rules_version=1, rules={"steps": 5}, seed=1, trials=[trial])
    assert animation_of(replay, trial)["ending"]["headline"] == headline
    sides = [Side(seat.name, seat.verdict, 0, trials=3) for seat in trial.seats]
    assert match_ending(game, sides)["headline"] == headline


async def test_many_trials_end_with_their_means():
    async with open_site() as (http, arena, _):
        match_id, totals = await played(arena, "simplerace", ["gp", "greedy"], 3, steps=200)
        ending = (await messages_of(http, match_id))[-1]["ending"]
    assert ending["lines"][0] == f"gp had a mean score of {totals[0] / 3:.2f} in 3 trials."


async def test_results_are_kept_within_a_number_and_a_time(monkeypatch):
    monkeypatch.setattr(live_matches, "RESULTS_KEPT", 2)
    async with open_site() as (http, arena, _):
        ids = [(await played(arena, "simplerace", ["gp"], steps=1))[0] for _ in range(3)]
        assert [(await http.get(f"/watch/{each}")).status for each in ids] == [404, 200, 200]
        arena.clock.stall(live_matches.RESULT_SECONDS + 1)
        assert (await http.get(f"/watch/{ids[-1]}")).status == 404


@pytest.mark.parametrize("why", ["The server was shut down.", "bot left or crashed"])
async def test_a_match_that_is_cut_short_says_why(why):
    async with open_site() as (http, arena, _):
        bot = await arena.join(opponent="gp")
        await bot.skip_to("frame")
        listing = await (await http.get("/parts/matches")).text()
        match_id = listing.split("/watch/")[1].split('"')[0]
        stopping = asyncio.create_task(arena.stop() if "server" in why else asyncio.sleep(0))
        await eventually(lambda: arena.is_stopping or stopping.done())
        bot.close()
        ending = (await messages_of(http, match_id))[-1]["ending"]
        await stopping
    assert ending["headline"] == "The match was cut short" and why in ending["lines"][0]


async def test_a_driver_gets_the_last_frame_and_the_result():
    async with open_site() as (http, arena, _):
        driver = await http.ws_connect("/sockets/drive?opponent=gp&name=You")
        async for received in driver:
            if (message := received.json())["type"] == "frame":
                await driver.send_json({"type": "act", "tick": message["tick"], **COAST})
                await arena.clock.advance(0.1)
    assert (message["frame"]["step"], message["ending"]["headline"]) == (1000, "gp won")


def test_the_front_pages_hockey_match_usually_has_a_goal():
    game = GAMES["hockey"]
    batch = game.batch(game.rules({}), 1, range(20), game.words.front_bots)
    while batch.step():
        pass
    assert batch.scores(0).count(1) > 10


async def test_the_finals_offer_every_teams_trial_of_a_heat(tmp_path):
    with closing(Season(tmp_path / "mars", game="rover", steps=20, finals_trials=1)) as league:
        for team in "ab":
            league.enter(team, "swerver")
        await league.finals()
        league.do(ops.publish)
        async with open_site(league) as (http, _, _):
            links = re.findall(
                r"/replays/(\d+/\d+)", await (await http.get("/league/finals")).text()
            )
            shown = [await (await http.get(f"/parts/animations/{each}")).json() for each in links]
    assert sorted(each["names"] for each in shown) == [["a"], ["b"]]
