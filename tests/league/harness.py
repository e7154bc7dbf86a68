"""Small leagues, and bots to enter in them."""

import asyncio
import csv
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from simplerace_bots import builtin
from simplerace_league.contest import reports, schedule
from simplerace_league.contest.handing_in import Bot
from simplerace_league.copies import marked
from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import LEAGUE, ORGANISER, Caller
from simplerace_league.people.erasure import Erasure, find_person
from simplerace_league.people.teams import find_or_add_team
from simplerace_league.play import jobs
from simplerace_league.records import JobResult, RunSettings, SideResult, TrialScore
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import Source
from simplerace_league.service import running
from simplerace_league.settings import Limits, Settings
from simplerace_league.store.database import Database
from simplerace_league.store.folder import League
from simplerace_server.clock import Clock, run_loop
from simplerace_server.launch import bundle
from simplerace_server.play.match import Block
from tests.league import ops
from tests.support import needs

SMALL = {"trials": 4, "provisional_trials": 2, "finals_trials": 4, "step_ms": 50}
NOON = 1_700_000_000.0  # in the past, since commands on the same folder go by the real clock
DAY, HOUR = 86_400, 3600

CHASER = """
from simplerace import Action, run
def chase(s):
    return Action(1 if s.speed < 7 else 0, -1 if s.angle_to_waypoint > 0 else 1)
"""
SENSIBLE = CHASER + "run(chase)\n"


def needs_sandbox():
    if sys.platform != "linux":
        pytest.skip("the sandbox needs Linux")
    needs("bwrap")


def write_settings(folder, steps=150, **keys):
    def line(key, value):
        is_time = key.endswith(("_close", "freeze"))
        return f"{key} = {value if is_time else json.dumps(value)}\n"

    tables = {"rules": {"steps": steps}} | {k: v for k, v in keys.items() if type(v) is dict}
    text = "".join(line(*each) for each in (SMALL | keys).items() if each[0] not in tables)
    for name, table in tables.items():
        text += f"[{name}]\n" + "".join(line(*each) for each in table.items())
    (folder / "league.toml").write_text(text)


def make_folder(folder, **keys):
    ops.create(folder, Settings(), seed=1)
    write_settings(folder, **keys)
    return folder


def as_a_script(command, *arguments, **options):
    """Run it as a shell script would, which is not asked routine questions."""
    try:
        return command(*arguments, **options)
    except Unconfirmed as question:
        if not question.is_routine:
            raise
    return command(*arguments, **options, confirm=True)


class Season(League):
    """A league whose time is set by hand, and whose jobs are played in the test's own loop."""

    def __init__(self, folder, **keys):
        self.time = NOON
        super().__init__(make_folder(folder, **keys), lambda: self.time)

    def configure(self, **keys):
        write_settings(self.folder, **keys)
        self.reload_settings()

    def do(self, command, *arguments, **options):
        """A command or a query, as the organiser."""
        return as_a_script(command, self, ORGANISER, *arguments, **options)

    def team(self, name):
        with self.db.writing():
            return find_or_add_team(self, name, surely_new=True)[0]

    def token(self, name):
        return self.do(ops.issue_token, name, new_team=True).token

    def enter(self, name, bot):
        """`bot` is a house bot's name, Python code, or files."""
        self.time += 1
        is_house = type(bot) is str and bot in self.game.house_bots
        found = Bot("builtin", bot) if is_house else Bot.of_files(files_of(bot))
        return self.do(ops.add_entry, name, found, self.time, new_team=True).entry

    def teams(self):
        return list(self.read.teams().values())

    def entries(self):
        return sorted(entry for team in self.teams() for entry in team.versions)

    def runs(self):
        return runs_of(self)

    def due(self):
        ops.advance(self, LEAGUE)
        due = ops.due(self, LEAGUE)
        if due.new_matches:
            ops.add_matches(self, LEAGUE, due.new_matches)
        if due.searches:
            marked.store_comparisons(self, LEAGUE, [marked.compare(self, s) for s in due.searches])
            ops.advance(self, LEAGUE)
        return ops.due(self, LEAGUE).runs

    async def play_job(self, run, block):
        return await jobs.play_job(jobs.job_of(self, run, block, builtin.command), {}, Clock())

    async def play(self):
        while due := [run for run in self.due() if not run.is_connected]:
            await self.play_run(due[0])

    async def play_run(self, run):
        for block in schedule.blocks_left(self.game, run):
            ops.store_job(self, LEAGUE, run, await self.play_job(run, block))

    async def finals(self):
        self.do(ops.close)
        await self.play()


def runs_of(league):
    teams = league.read.teams().values()
    return sorted((run for team in teams for run in team.runs), key=lambda run: run.id)


def report_of(league, team, caller=ORGANISER):
    """The data behind a team's report."""
    with league.db.reading():
        return reports.report_of(league, caller, league.team_named(team))


def gradebook(league):
    return rows_of(league.do(ops.gradebook).read().decode("utf-8-sig"))


def as_json(league, result):
    """A result as the API gives it."""
    context = {"zone": league.settings.zone, "root": ""}
    return TypeAdapter(type(result)).dump_python(result, mode="json", context=context)


def standings(league, caller=ORGANISER):
    return ops.standings(league, caller)


@pytest.fixture(autouse=True)
def unordered_rows(monkeypatch):
    """SQLite promises no order, so it gives the reverse of its usual one."""
    connect = Database._connection

    def reversing(self):
        is_new = self._thread.connection is None
        connection = connect(self)
        if is_new:
            connection.execute("PRAGMA reverse_unordered_selects = ON")
        return connection

    monkeypatch.setattr(Database, "_connection", reversing)


@pytest.fixture
def season(tmp_path):
    with closing(Season(tmp_path / "league", sandbox="none")) as league:
        yield league


def files_of(bot):
    files = {"bot.py": bot} if type(bot) is str else bot
    return {name: data.encode() if type(data) is str else data for name, data in files.items()}


def job_for(
    folder,
    *bots,
    trials=2,
    steps=20,
    step_ms=50,
    reserve_ms=200,
    attempt=0,
    game="simplerace",
    any_bot=False,
    **limits,
):
    needs_sandbox()
    terms = RunSettings(trials, {"steps": steps}, step_ms, reserve_ms, 0)
    sources = [Source(archive=bundle.pack(files_of(bot)).archive, any_bot=any_bot) for bot in bots]
    host = Host(True, None, Limits(**limits), folder)
    block = Block(range(trials), tuple(range(len(bots))))
    return jobs.Job(game, terms, 1, block, sources, [], host, attempt)


async def play_hosted(folder, *bots, **options):
    """Each bot's side of one job in the sandbox, on uvloop as in a worker."""
    return (await asyncio.to_thread(work, job_for(folder, *bots, **options))).sides


def verdicts(side):
    return {trial.verdict for trial in side.trials}


def processes_with(text):
    """The ids of the processes whose command line holds this."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if text.encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def at(seconds):
    return datetime.fromtimestamp(NOON + seconds, UTC).isoformat()


def on_day(day):
    return datetime.fromtimestamp(NOON + day * DAY, UTC).isoformat()


def milestone(name, day, goals, more=""):
    return f'[[milestones]]\nname = "{name}"\ndue = {on_day(day)}\ngoals = [{goals}]\n{more}\n'


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class Course(Season):
    """With `score`, a bot is a number, which it scores in each trial. House bots score 10."""

    def __init__(self, folder, text, **keys):
        super().__init__(folder, sandbox="none")
        self.scores = {}
        self.rewrite(text, **keys)

    def rewrite(self, text, **keys):
        write_settings(self.folder, sandbox="none", **keys)
        with (self.folder / "league.toml").open("a") as file:
            file.write(text)
        self.reload_settings()

    def roster(self, text):
        self.do(ops.import_roster, text.encode())

    def caller(self, name):
        return Caller("team", "team", self.team(name).id)

    def bot(self, score):
        bot = Bot.of_files(files_of(f"# {score}"))
        self.scores[bot.content] = score
        return bot

    def hand_in(self, day, name, score, late_for=None):
        self.go_to(day)
        return ops.hand_in(self, self.caller(name), self.bot(score), self.time, late_for=late_for)

    def go_to(self, day):
        self.time = NOON + day * DAY
        while due := self.due():
            marking = self.marking()
            uncached = {each.run.id for team in self.teams() for each in marking.work(team).runs}
            assert uncached <= {run.id for run in due}
            for run in due:
                for block in schedule.blocks_left(self.game, run):
                    sides = [self._side(entry, block) for entry in run.entries]
                    ops.store_job(self, LEAGUE, run, JobResult(sides, None))

    def _side(self, entry, block):
        score = self.scores.get(entry.content, 10)
        verdict = "start_failed" if score is None else "ok"
        trials = [TrialScore(trial, score or 0, 0, verdict) for trial in block.trials]
        return SideResult(trials, started=score is not None, problem=None if score else "it broke")

    def points(self):
        students = self.do(ops.marks).marks
        return {each.name or each.team: [*each.points.values(), each.total] for each in students}

    def own(self, name):
        return ops.course(self, self.caller(name))


def edit_results(out, change):
    results = json.loads((out / "results.json").read_text())
    change(results)
    (out / "results.json").write_text(json.dumps(results))


async def coordinate(league, report=lambda progress: None):
    async with running(league, builtin.command) as service:
        await service.play_what_is_due(report)


def tokens_in(text):
    """Each team's token, from the table that importing a class list gives."""
    return {row["team"]: row["token"] for row in rows_of(text or "")}


def load(league, data, **options):
    """Import a class list, and return the new tokens."""
    data = data.encode() if isinstance(data, str) else data
    return tokens_in(league.do(ops.import_roster, data, **options).csv)


def notes_on_students(imported):
    """An import's notes after those that say how the file was read."""
    counted = [each.startswith("Students on this list") for each in imported.notes].index(True)
    return imported.notes[counted + 1 :]


def erase(league, student=None, team_code=False):
    """Erase a student or everyone, and return the data behind what it said."""
    with league.db.reading():
        person = student and find_person(league, student)
        plan = Erasure(league, person, team_code=team_code or not student).report()
    said = league.do(ops.erase, student, everyone=not student, team_code=team_code, confirm=True)
    assert said.sentences == [*plan.sentences(), "The data is erased."]
    return plan


def work(job):
    """Play a job as a worker does, on a loop of its own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run_loop, jobs.prepare_and_play(job)).result()
