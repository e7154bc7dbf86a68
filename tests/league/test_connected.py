"""Connected teams, over real sockets. The league's time is set by hand."""

import asyncio
import json

import pytest

from simplerace_bots import builtin
from simplerace_games import GAMES
from simplerace_league.people.callers import LEAGUE
from simplerace_league.service import Service, running
from simplerace_server.clock import Clock
from simplerace_server.net.server import Server, ServerLimits
from tests.league import ops
from tests.league.harness import SENSIBLE, standings
from tests.server.harness import Client, hello
from tests.support import refused

SETTINGS = {"entry": "both", "sandbox": "none", "steps": 60, "step_ms": 5000}


class Venue:
    def __init__(self, league):
        self.league, self.clients, self.tokens = league, [], {}

    async def open(self):
        self.service = Service(self.league, builtin.command, Clock())
        self.connected = self.service.connected_teams
        await self.connected.open()
        self.server = Server(league=self.connected)
        self.port = await self.server.listen()

    async def close(self):
        stopping = asyncio.create_task(self.server.stop())
        await asyncio.sleep(0)
        for client in self.clients:
            client.close()
        await stopping
        await self.connected.close()
        self.service.close()

    async def attend(self):
        ops.advance(self.league, LEAGUE)
        await self.connected.start_ready_runs(ops.due(self.league, LEAGUE))

    def token(self, team):
        if team not in self.tokens:
            self.tokens[team] = self.league.token(team)
        return self.tokens[team]

    async def join(self, team, lanes=4, **play):
        self.clients.append(client := await Client.connect(self.port))
        await client.send(hello(token=team and self.token(team), lanes=lanes, play=play))
        return client

    async def qualify(self, team):
        return await (await self.join(team, mode="qualify")).drive()

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not condition():
                await self.attend()
                await asyncio.sleep(0.005)

    async def attending(self, *work):
        task = asyncio.gather(*work)
        await self.until(task.done)
        return task.result()

    async def reach_the_finals(self, *connected):
        for team in connected:
            await self.qualify(team)
        await self.league.finals()
        for team in connected:
            await self.qualify(team)


@pytest.fixture
async def venue(season):
    season.configure(**SETTINGS)
    venue = Venue(season)
    await venue.open()
    yield venue
    await venue.close()


def row(league, team):
    return next(each for each in standings(league).qualifying if each.team == team)


def seeds(league):
    return {f"{run.seed:x}" for run in league.runs()}


async def test_qualify_records_a_provisional_score_and_tells_the_seed_only_at_the_end(
    venue, season
):
    client = await venue.join("a", mode="qualify")
    done = await client.drive()
    assert (row(season, "a").entry, row(season, "a").trials) == ("connected", 6)
    assert row(season, "a").score == pytest.approx(done["competition_score"])
    assert seeds(season) == {done["seed"][2:]}
    assert done["seed"][2:] not in repr(client.log[:-1])
    assert (await venue.qualify("a"))["seed"] != done["seed"]


async def test_qualify_says_so_when_the_organiser_has_chosen_a_version(venue, season):
    await venue.qualify("a")
    season.do(ops.choose_version, "a", 1)
    error = await (await venue.join("a", mode="qualify")).error()
    assert error["code"] == "closed" and "has chosen another" in error["message"]


async def test_a_token_can_be_revoked_and_reissued(venue, season):
    standing_by = await venue.join("a", mode="standby")
    await standing_by.skip_to("waiting")
    season.do(ops.revoke_token, "a")
    assert (await venue.attending(standing_by.error()))[0]["code"] == "unauthorized"
    for team in ("a", None):
        assert (await (await venue.join(team, mode="qualify")).error())["code"] == "unauthorized"
    del venue.tokens["a"]
    assert (await venue.qualify("a"))["trials"] == 6


async def test_a_team_qualifies_once_at_a_time_and_not_in_a_hosted_league(venue, season):
    await (await venue.join("a", mode="qualify")).skip_to("frames")
    assert (await (await venue.join("a", mode="qualify")).error())["code"] == "busy"
    season.configure(entry="hosted")
    assert "no connected bots" in (await (await venue.join("b", mode="qualify")).error())["message"]


async def test_the_one_closing_run_is_on_a_secret_fresh_seed_and_counts_if_abandoned(venue, season):
    await venue.qualify("a")
    await venue.qualify("b")
    await season.finals()
    done = await venue.qualify("a")
    assert "seed" not in done
    assert (row(season, "a").fresh_seed, row(season, "a").trials) == (True, 12)

    quitter = await venue.join("b", mode="qualify")
    while not quitter.trials:
        if (message := await quitter.receive())["type"] == "frames":
            await quitter.answer(message)
    quitter.close()
    await venue.until(lambda: row(season, "b").verdict == "closed")
    assert row(season, "b").score == sum(trial["score"] for trial in quitter.trials) / 12
    for team in ("a", "b"):
        error = await (await venue.join(team, mode="qualify")).error()
        assert "has had its closing run" in error["message"]


async def test_a_closing_run_that_the_server_interrupts_is_finished_later(venue, season):
    await venue.qualify("a")
    await season.finals()
    first = await venue.join("a", mode="qualify")
    while len(first.all("start")) < 2:
        if (message := await first.receive())["type"] == "frames":
            await first.answer(message)
    await venue.close()
    await venue.open()
    second = await venue.join("a", mode="qualify")
    done = await second.drive()
    assert [trial["trial"] for trial in first.trials + second.trials] == list(range(12))
    assert row(season, "a").verdict == "ok"
    assert (done["trials"], done["mean"]) == (12, pytest.approx(row(season, "a").score))


async def test_a_team_that_never_comes_for_its_closing_run_holds_nobody_up(venue, season):
    await venue.qualify("a")
    await season.finals()
    await venue.attend()
    season.time += season.settings.closing_seconds
    await venue.attend()
    assert venue.connected.waiting_for == ["a"]
    season.time += 1
    await venue.until(lambda: row(season, "a").verdict == "absent")


async def test_finalists_who_stand_by_play_hosted_and_connected_rivals(venue, season):
    season.enter("hosted", SENSIBLE)
    await venue.reach_the_finals("a", "b")
    clients = [await venue.join(team, mode="standby") for team in ("a", "b", "outsider")]
    one, other, error = await venue.attending(
        clients[0].drive(), clients[1].drive(), clients[2].error()
    )
    assert one["trials"] == other["trials"] == 8
    assert "no finals" in error["message"]
    table = standings(season)
    assert [pairing.verdicts for pairing in table.pairings] == [["ok", "ok"]] * 3
    told = json.dumps([client.log for client in clients], default=bytes.hex)
    assert not any(seed in told for seed in seeds(season) if len(seed) > 8)


async def test_a_finalist_who_drops_comes_back_and_finished_trials_stand(venue, season):
    season.enter("hosted", "gp")
    await venue.reach_the_finals("a")
    first = await venue.join("a", lanes=1, mode="standby")

    async def one_trial_and_a_frame():
        while not first.trials:
            if (message := await first.receive())["type"] == "frame":
                await first.answer(message)
        return await first.skip_to("frame")

    (seen,) = await venue.attending(one_trial_and_a_frame())
    first.close()
    await venue.until(lambda: venue.connected.waiting_for)
    season.time += season.settings.grace_seconds
    second = await venue.join("a", lanes=1, mode="standby")
    await venue.attending(second.drive())
    played = first.trials + second.trials
    run = list(season.runs())[-1]
    assert [(each["trial"], each["score"], 0, "ok") for each in played] == season.read.trials(
        run, 1
    )
    waypoints = [frame["third_person"]["waypoint_x"] for frame in (seen, second.all("frame")[0])]
    assert waypoints[0] != waypoints[1]


async def test_a_finalist_is_not_told_of_trials_that_were_played_again(venue, season):
    await venue.reach_the_finals("a", "b")
    steady, leaving = [await venue.join(team, lanes=2, mode="standby") for team in "ab"]

    async def leave_and_come_back():
        await leaving.skip_to("frames")
        leaving.close()
        while not venue.connected.waiting_for:
            await asyncio.sleep(0.01)
        return await (await venue.join("b", mode="standby")).drive()

    dones = await venue.attending(steady.drive(), leave_and_come_back())
    assert [done["trials"] for done in dones] == [4, 4]


async def test_a_finalist_who_stays_away_forfeits(venue, season):
    season.enter("hosted", "greedy")
    await venue.reach_the_finals("a")
    await venue.until(lambda: venue.connected.waiting_for)
    season.time += season.settings.grace_seconds + 1
    await venue.until(lambda: standings(season).champion)
    assert standings(season).champion == "hosted"
    assert standings(season).pairings[0].verdicts == ["ok", "absent"]


async def test_sparring_races_a_hosted_team_by_its_alias_and_shows_nothing_else(venue, season):
    season.enter("real name", "print('private')" + SENSIBLE)
    season.do(ops.set_alias, "real name", "Falcon")
    race = {"trials": 2, "rules": {"steps": 200}, "step_ms": 5000}
    assert (await (await venue.join(None, opponent="Falcon")).error())["code"] == "bad_message"
    season.configure(**SETTINGS, sparring=True)
    assert (await (await venue.join(None, opponent="real name")).error())["code"] == "bad_message"
    client = await venue.join(None, opponent="falcon", **race)
    assert (await client.drive())["opponent_mean"] > 0
    assert "private" not in repr(client.log)


async def test_a_full_server_that_requires_tokens_still_takes_recorded_runs(venue):
    venue.server.limits = ServerLimits(connections=1, require_token=True)
    await (await venue.join("a", step_ms=60_000)).skip_to("frame")
    assert (await (await venue.join("b")).error())["code"] == "busy"
    assert (await venue.qualify("b"))["trials"] == 6


async def test_two_servers_cannot_share_a_league(venue, season):
    async with running(season, builtin.command) as second:
        with refused("league_in_use"):
            await second.connected_teams.open()


@pytest.mark.parametrize("game", ["circuit", "hockey"])
async def test_sparring_leaves_practice_in_other_games_alone(venue, season, game):
    season.configure(**SETTINGS, sparring=True)
    client = await Client.connect(venue.port)
    venue.clients.append(client)
    opponent = next(iter(GAMES[game].house_bots))
    await client.send(hello(game=game, play={"opponent": opponent}))
    assert (await client.receive())["game"] == game
    assert (await client.receive())["type"] == "start"


@pytest.mark.parametrize("mode", ["qualify", "standby", "score"])
async def test_a_team_that_waits_for_approval_cannot_connect(venue, season, mode):
    season.configure(registration="approval", **SETTINGS)
    venue.tokens["a"] = ops.sign_up(season, ops.PUBLIC, "a").token
    refusal = await (await venue.join("a", mode=mode)).receive()
    assert refusal["code"] == "unauthorized" and "approve" in refusal["message"]
