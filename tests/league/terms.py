"""A term that the real commands and the real coordinator play, with stand-in scores."""

import io
import random
import re
import zipfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from simplerace_league.contest.handing_in import Bot
from simplerace_league.people.callers import ORGANISER
from simplerace_league.play import coordinator, scheduler
from simplerace_league.records import JobResult, SideResult, TrialScore
from simplerace_league.service import running
from simplerace_league.store.folder import League
from simplerace_server.clock import run_loop
from tests.league import ops
from tests.league.harness import (
    DAY,
    NOON,
    as_a_script,
    files_of,
    make_folder,
    rows_of,
    tokens_in,
    write_settings,
)

TRAINED = "champion"
BUILT_IN_SCORES = {TRAINED: 19, "starter": 6}  # house bots score 10
HALVING_STEPS = 60  # under this rule, every bot scores half as much


def bot(score, drives_like=None):
    """It scores this in each trial, or never starts if that is None."""
    return Bot.of_files(files_of(f"# scores {score}, drives like {drives_like or score}\n"))


class StandInWorkers:
    async def count(self):
        return 8

    def close(self):
        pass

    async def play(self, job):
        bots = [self._read(source) for source in job.sources]
        sides = [self._side(job, score) for score, _ in bots]
        if not job.recording:
            return JobResult(sides, None)
        steps = sum(len(clip.rows) for clip in job.recording.clips[:-1])
        chance = random.Random(bots[0][1])
        answers = [bytes(chance.choices((0, 127, 255), k=steps)) for _ in range(2)]
        return JobResult(sides, None, [a + a[: job.recording.repeated_steps] for a in answers])

    def _read(self, source):
        name = source.house or (source.command and source.command[0]) or "starter"
        if source.archive:
            code = zipfile.ZipFile(io.BytesIO(source.archive)).read("bot.py").decode()
            if found := re.match(r"# scores (\S+), drives like (.*)", code):
                return None if found[1] == "None" else float(found[1]), found[2]
        return BUILT_IN_SCORES.get(name, 10), name

    def _side(self, job, score):
        if score is None:
            trials = [TrialScore(trial, 0, 0, "start_failed") for trial in job.block.trials]
            return SideResult(trials, started=False, problem="it broke")
        score /= 2 if job.settings.rules["steps"] == HALVING_STEPS else 1
        return SideResult([TrialScore(trial, score, 0, "ok") for trial in job.block.trials])


class Term:
    def __init__(self, folder: Path, text, **keys):
        self.time, self.folder = NOON, make_folder(folder)
        self.tokens, self.links = {}, {}
        self.league = self._open()
        self.rewrite(text, **keys)

    def _open(self):
        bots = ["greedy", "sensible", "combined", "gp", TRAINED]
        return League(self.folder, lambda: self.time, lambda game: bots)

    def close(self):
        self.league.close()

    def restart(self):
        self.league.close()
        self.league = self._open()

    def rewrite(self, text, **keys):
        write_settings(self.folder, format=2, timezone="UTC", sandbox="none", **keys)
        with (self.folder / "league.toml").open("a") as file:
            file.write(text)
        self.league.reload_settings()

    def do(self, command, *arguments, by=ORGANISER, **options):
        self.time += 1
        return as_a_script(command, self.league, by, *arguments, **options)

    def play(self):
        async def run():
            async with running(self.league, lambda game, name: [name]) as service:
                await service.play_what_is_due()

        run_loop(run())
        self.league.db.close()  # the connections of the threads that have ended
        vars(self.league.db._thread).clear()

    def go_to(self, day):
        self.time = max(self.time, NOON + day * DAY)
        self.play()
        marking = self.league.marking()  # asked afresh, as the coordinator's plans are cached
        assert not any(marking.work(team).runs for team in self.league.read.teams().values())

    def roster(self, text):
        self.tokens |= tokens_in(self.do(ops.import_roster, text.encode()).csv)
        self.renew_links()

    def renew_links(self):
        links = self.do(ops.issue_links, url="http://localhost", renew=True).csv
        self.links |= {row["name"]: row["token"] for row in rows_of(links)}

    def team(self, name):
        """The caller with the team's shared token."""
        if name not in self.tokens:
            self.tokens[name] = self.do(ops.issue_token, name, new_team=True).token
        return ops.caller_with_token(self.league, self.tokens[name])

    def student(self, name):
        return ops.caller_with_token(self.league, self.links[name])

    def hand_in(self, day, team, score, late_for=None, drives_like=None):
        self.go_to(day)
        caller = self.team(team)
        return ops.hand_in(
            self.league, caller, bot(score, drives_like), self.time, late_for=late_for
        )

    def benchmark(self, name, score):
        self.do(ops.add_entry, name, bot(score), self.time, benchmark=True)

    def release(self, name):
        self.play()
        return self.do(ops.release_marks, name, confirm=True)

    def marks(self):
        return ops.marks(self.league, ORGANISER)

    def points(self):
        return {each.name or each.team: [*each.points.values()] for each in self.marks().marks}

    def differences(self):
        return {e.who.partition(" (")[0]: (e.before, e.after) for e in self.marks().differences}

    def view(self, caller):
        return ops.course(self.league, caller)


@contextmanager
def stand_in_workers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduler, "workers_for", lambda *_: StandInWorkers())
        patch.setattr(coordinator, "play", StandInWorkers.play)
        patch.setattr(coordinator, "POLL_SECONDS", 0.001)
        patch.setattr(coordinator, "PLANNING_SHARE", 1000)
        yield


@pytest.fixture
def make_term(tmp_path):
    with stand_in_workers(), ExitStack() as stack:
        yield lambda text, **keys: stack.enter_context(
            closing(Term(tmp_path / "league", text, **keys))
        )
