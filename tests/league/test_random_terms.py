"""Random terms, in which every operation meets every other. A new operation joins `STEPS`."""

import io
import json
import os
import random
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

import pytest

from simplerace_league.people.callers import ORGANISER, PUBLIC
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import DAY, NOON, milestone, on_day, rows_of
from tests.league.terms import HALVING_STEPS, TRAINED, bot

NAMES = ["Ann Lee", "Bo Park", "Cy Moss", "Di Webb", "Ed Roth", "Flo Nagy", "Gus Hahn"]
IDS = {name: str(7001 + at) for at, name in enumerate(NAMES)}
FIRST_TEAMS = ["Lee & Park", "Lee & Park", "Reds", "Reds", "Blues", "", ""]
MILESTONES = ["One", "Two", "Three"]
SECRET_STEPS = 77
LATE_DAYS = 3
TERMS = int(os.environ.get("SIMPLERACE_TERMS", "10"))
SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, TERMS))]


class Seen(NamedTuple):
    """One student's mark for one milestone, as staff see it."""

    points: float | None
    is_released: bool
    version: object  # which one counts, and how late it was
    team: str  # of that time
    is_secret: bool


class RandomTerm:
    def __init__(self, make_term, seed):
        self.chance = random.Random(seed)
        self.dues, self.worth, self.steps, self.penalty = [6, 12, 18], 10, 150, 20
        self.term = term = make_term(self.settings(), **self.keys())
        rows = (f"{team},{IDS[name]},{name}" for team, name in zip(FIRST_TEAMS, NAMES, strict=True))
        term.roster("\n".join(["team,id,name", *rows]))
        term.benchmark("Staff", 9)
        self.count = self.released_marks_checked = 0
        self.erased = set()
        self.extensions = {name: {} for name in MILESTONES}
        self.own_reasons = {}  # of overrides, by student
        self.may_rise, self.chosen = set(), set()  # students and milestones
        self.announced = {}  # what the last step said that it changes, or None for any value

    def settings(self):
        goals = [
            f'{{score = 8, points = 2}}, {{above = "Staff", points = {self.worth}}}',
            f"{{between = [0, 20], points = {self.worth}}}",
            '{beats = "sensible", points = 4}, {finals_place = 1, points = 1}',
        ]
        rules = ["", f"rules = {{steps = {SECRET_STEPS}}}", ""]
        late = f"[late]\ngrace_days = 2\npenalty_percent = {self.penalty}\nmax_days = {LATE_DAYS}\n"
        return late + "".join(map(milestone, MILESTONES, self.dues, goals, rules))

    def keys(self):
        return {"steps": self.steps, "finalists": 2, "updates_close": on_day(18)}

    def do(self, *arguments, **options):
        return self.term.do(*arguments, **options)

    def students(self):
        return self.term.league.people.students()

    def a_student(self):
        return self.chance.choice(self.students()).name

    def a_team(self):
        return self.term.league.team_with_id(self.chance.choice(self.students()).team)

    def a_milestone(self):
        """Mostly one that is due, since more can go wrong there."""
        day = (self.term.time - NOON) / DAY
        due = [name for name, at in zip(MILESTONES, self.dues, strict=True) if at < day]
        return self.chance.choice(MILESTONES + 4 * due + 4 * due[-1:])

    def a_version(self, team):
        return self.chance.choice([None, *range(1, len(team.versions) + 1)])

    def a_name(self):
        self.count += 1
        return self.chance.choice([f"Team {self.count}", f"{self.a_student()} {self.count}"])

    def members(self, team, name):
        return {(each.name, name) for each in self.students() if each.team == team.id}

    def were_in(self, team, name):
        return {
            key for key, seen in self.seen().items() if (key[1], seen.team) == (name, team.name)
        }

    def seen(self):
        marks = self.term.marks()
        return {
            (student.name, summary.name): Seen(
                mark.points,
                summary.released,
                (mark.run, mark.penalty_percent),
                mark.team,
                mark.is_secret,
            )
            for student in marks.marks
            for summary, mark in zip(marks.milestones, student.explanations, strict=True)
            if student.name
        }

    def _upload(self, late_for):
        name = self.a_student()
        caller, score = self.term.student(name), self.chance.choice([None, *range(1, 21)])
        made = bot(score, self.chance.choice([*[None] * 12, TRAINED]))
        receipt = self.do(ops.hand_in, made, self.term.time + 1, late_for=late_for, by=caller)
        assert self.do(ops.history_of, caller.team)[-1].who == name
        for each in MILESTONES:
            if f"counts late for {each}" in receipt.text:
                assert late_for is None or each in late_for
                self.may_rise |= self.members(receipt.team, each)
        return receipt

    def wait(self):
        self.term.time += self.chance.uniform(0.2, 1.6) * DAY

    def upload(self):
        self.term.play()
        before = self.seen()
        if "counts late" not in self._upload(self.chance.choice([None, []])).text:
            self.term.play()
            self.assert_same(before, but=self.undecided(before))

    def upload_late(self):
        self._upload([self.a_milestone()])

    def count_late(self):
        team, name = self.a_team(), self.a_milestone()
        by = self.term.student(next(iter(sorted(self.members(team, name))))[0])
        self.do(ops.count_late, None, name, self.a_version(team), by=by)
        self.may_rise |= self.members(team, name)

    def pick(self):
        by, before = self.term.student(self.a_student()), self.seen()
        version = self.a_version(self.term.league.team_with_id(by.team))
        self.do(ops.choose_version, None, version, by=by)
        self.assert_same(before)

    def extend(self):
        team, name = self.a_team(), self.a_milestone()
        until = self.term.time + self.chance.uniform(-1, 4) * DAY
        self.do(ops.extend, team.name, until, milestone=name, reason="was ill", confirm=True)
        self.extensions[name][team.id] = until
        self.may_rise |= self.were_in(team, name)

    def choose(self):
        team, name = self.a_team(), self.a_milestone()
        self.do(
            ops.choose_version, team.name, self.a_version(team), milestone=name, reason="an appeal"
        )
        self.chosen |= self.were_in(team, name)

    def override(self):
        name, points = self.a_milestone(), self.chance.choice([None, 0, 1.5, 3])
        self.count += 1
        if self.chance.random() < 0.5:
            who, reason = self.a_student(), f"a private matter, number {self.count}."
            self.own_reasons[reason] = who
            reached, who = {(who, name)}, IDS[who]
        else:
            team, reason = self.a_team(), "agreed"
            reached, who = self.were_in(team, name), team.name
        before = self.seen()
        said = self.do(ops.override_mark, who, name, points, reason=reason)
        self.announced = {key: self.seen()[key].points for key in reached}
        self.assert_said(said, before)

    def accept(self):
        self.do(ops.accept, self.a_team().name, self.a_milestone(), reason="their own work")

    def release(self):
        name, before = self.a_milestone(), self.seen()
        expected = {
            (e.who, name): e.after for e in self.term.marks().differences if e.milestone == name
        }
        said = self.do(ops.release_marks, name, confirm=True)
        self.announced = expected
        self.assert_said(said, before)
        assert all(each.milestone != name for each in self.term.marks().differences)

    def hide(self):
        self.do(ops.release_marks, self.a_milestone(), undo=True)

    def _regroup(self, change):
        before, grace = self.seen(), self.grace_days()
        change()
        assert grace.items() <= self.grace_days().items()
        self.assert_same(before, but={key for key in before if key[1] == "Three"})

    def move(self):
        name = self.chance.choice([each for each in NAMES if each not in self.erased])
        team = self.chance.choice([self.a_team().name, self.a_name()])
        self._regroup(lambda: self.term.roster(f"team,id,name\n{team},{IDS[name]},{name}\n"))

    def merge(self):
        team, into = self.a_team(), self.a_team()
        self._regroup(lambda: self.do(ops.merge_teams, team.name, into.name))

    def rename(self):
        teams = self.term.league.read.teams().values()
        before, team = self.seen(), self.chance.choice(list(teams))
        self.do(ops.rename_team, team.name, "Sample" if team.is_benchmark else self.a_name())
        self.assert_same(before)

    def alias(self):
        by = self.term.student(name := self.a_student())
        self.do(ops.set_alias, None, self.chance.choice([f"Go {self.count}", name]), by=by)

    def drop(self):
        if len(self.students()) > 4:
            student = self.chance.choice(self.students())
            token = self.do(ops.issue_token, self.term.league.team_with_id(student.team).name)[2]
            if self.chance.random() < 0.7:
                self.do(ops.drop_student, student.student_id)
            else:
                self.do(ops.erase, student.student_id)
                self.erased.add(student.name)
            for each in (token, self.term.links[student.name]):
                assert ops.caller_with_token(self.term.league, each) == PUBLIC

    def remove(self):
        teams = self.term.league.read.teams().values()
        for team in [each for each in teams if not (each.members or each.is_benchmark)][:1]:
            self._regroup(lambda team=team: self.do(ops.remove_team, team.name))

    def disqualify(self):
        team = self.a_team()
        self.do(
            ops.disqualify if team.disqualified is None else ops.disqualify,
            team.name,
            "why",
        )

    def rejudge(self):
        team = self.chance.choice([None, self.a_team().name])
        self.do(
            ops.rejudge,
            team,
            reason="to be sure",
            milestone=self.chance.choice([None, self.a_milestone()]),
        )

    def edit(self):
        key = self.chance.choice(["worth", "steps", "penalty", "dues"])
        options = {
            "worth": [5, 10],
            "steps": [150, HALVING_STEPS],
            "penalty": [10, 20],
            "dues": [[6, 12, 18], [5, 13, 18], [8, 12, 18]],
        }
        setattr(self, key, self.chance.choice(options[key]))
        self.term.rewrite(self.settings(), **self.keys())

    def new_benchmark_version(self):
        team = next(each for each in self.term.league.read.teams().values() if each.is_benchmark)
        self.do(ops.add_entry, team.name, bot(self.chance.randint(5, 15)), self.term.time)

    def publish(self):
        self.do(ops.publish)

    def restart(self):
        before = self.term.marks()
        self.term.restart()
        assert self.term.marks() == before

    def grace_days(self):
        views = ((e.name, self.term.view(self.term.student(e.name))) for e in self.students())
        return {name: view.grace_days_used for name, view in views}

    def undecided(self, seen):
        """A place waits for the finals, which a new version can change."""
        return {key for key, each in seen.items() if each.points is None or key[1] == "Three"}

    def assert_same(self, before, but=()):
        after = self.seen()
        for key in before.keys() & after.keys() - set(but):
            if before[key].points is not None and not self.is_future(key):
                assert after[key].points == before[key].points, key

    def is_future(self, key):
        return NOON + self.dues[MILESTONES.index(key[1])] * DAY >= self.term.time

    def assert_said(self, said, before):
        for key, now in self.seen().items():
            was = before[key]
            if (
                was.is_released
                and None not in (was.points, now.points)
                and was.points != now.points
            ):
                assert f"{key[0]}: from {was.points:g} to {now.points:g}." in said

    def check_released_marks_stand(self, before):
        for key, now in self.seen().items():
            was = before.get(key)
            if not (was and was.is_released and now.is_released):
                continue
            self.released_marks_checked += 1
            if now.points == was.points or was.points is None:
                continue
            if key in self.announced and self.announced[key] in (now.points, None):
                continue
            assert now.points is not None, key
            is_raised = now.points > was.points and now.version != was.version
            if not (key in self.may_rise and is_raised):
                self.chosen.remove(key)

    def check_everyone_agrees(self):
        marks, seen = self.term.marks(), self.seen()
        export = "First name,Last name,ID number,Email address,Last downloaded from this course\n"
        export += "".join(f"{name.replace(' ', ',')},{IDS[name]},,1\n" for name in NAMES)
        done = ops.gradebook_into(self.term.league, ORGANISER, into=export.encode())
        gradebook = {row["ID number"]: row for row in rows_of(done.data.decode("utf-8-sig"))}
        ops.write_csv(file := io.StringIO(), *marks.as_table())
        table = {row["student_id"]: row for row in rows_of(file.getvalue())}
        is_public = ops.phase(self.term.league, PUBLIC) == "published"
        for student in self.students():
            for view in self.term.view(self.term.student(student.name)).milestones:
                mark = seen[student.name, view.name]
                assert not (mark.is_secret and mark.is_released)
                for sheet, points in (
                    (gradebook, None if mark.is_secret else mark.points),
                    (table, mark.points),
                ):
                    cell = sheet[student.student_id][view.name]
                    assert (float(cell) if cell else None) == points
                is_told = mark.is_released and (is_public or view.name != "Three")
                assert bool(view.mark) == is_told
                assert not is_told or view.mark.points == mark.points

    def check_secrets(self):
        league, term = self.term.league, self.term
        public = json.dumps(
            [
                asdict(ops.standings(league, PUBLIC)),
                term.view(PUBLIC).as_json(),
                [team.alias for team in league.read.teams().values() if not team.is_benchmark],
            ]
        )
        assert not [
            word
            for name in NAMES
            for word in name.split()
            if f"{word} " in public or f' {word}"' in public
        ]
        assert all(each.mark is None for each in term.view(PUBLIC).milestones)
        last = max([NOON + self.dues[1] * DAY, *self.extensions["Two"].values()]) + LATE_DAYS * DAY
        readers = {each.name: term.student(each.name) for each in self.students()}
        shared = {f"team {each.team}": each._replace(person=None) for each in readers.values()}
        for name, reader in {**readers, **shared, "public": PUBLIC}.items():
            view = term.view(reader)
            text = json.dumps(view.as_json())
            assert not [
                why for why, whose in self.own_reasons.items() if why in text and whose != name
            ]
            assert TRAINED not in text
            if term.time <= last:
                assert f'"steps": {SECRET_STEPS}' not in text
        for name in self.erased:
            assert name not in str(self.do(ops.history_of))

    def step(self, name):
        before, self.announced = self.seen(), {}
        with suppress(UserError):  # a refusal must change nothing, which the checks hold
            getattr(self, name)()
        if self.chance.random() < 0.8 or name == "wait":
            self.term.play()
        self.check_released_marks_stand(before)
        self.check_everyone_agrees()
        self.check_secrets()


STEPS = {
    "wait": 22,
    "upload": 18,
    "upload_late": 8,
    "release": 9,
    "extend": 4,
    "override": 4,
    "count_late": 4,
    "choose": 3,
    "move": 4,
    "merge": 2,
    "edit": 4,
    "rejudge": 3,
    **dict.fromkeys(["rename", "drop", "restart", "accept", "pick", "publish"], 2),
    **dict.fromkeys(["alias", "remove", "disqualify", "hide", "new_benchmark_version"], 1),
}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_term(make_term, seed):
    played = RandomTerm(make_term, seed)
    while played.term.time < NOON + 26 * DAY:
        (name,) = played.chance.choices(list(STEPS), list(STEPS.values()))
        print(f"day {(played.term.time - NOON) / DAY:.2f}: {name}")
        played.step(name)
    assert played.released_marks_checked
