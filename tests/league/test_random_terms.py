"""Random terms, in which every operation meets every other. A new operation joins `STEPS`."""

import json
import os
import random
from dataclasses import asdict
from typing import NamedTuple

import pytest

from simplerace_league.course.platform import PlatformCourse, platform_course
from simplerace_league.operations import operations
from simplerace_league.people import launching
from simplerace_league.people.callers import ORGANISER, PUBLIC
from simplerace_league.people.members import PlatformUser
from simplerace_league.people.signing_up import NewMember
from simplerace_league.people.staff import set_role
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import DAY, NOON, as_json, milestone, on_day, rows_of
from tests.league.terms import HALVING_STEPS, TRAINED, bot

NAMES = ["Ann Lee", "Bo Park", "Cy Moss", "Di Webb", "Ed Roth", "Flo Nagy", "Gus Hahn"]
NAMES += ["Hal Ito", "Ivy Zorn"]  # who are not on the first class list
IDS = {name: str(7001 + at) for at, name in enumerate(NAMES)}
LABELS = {name: f"{name} ({IDS[name]})" for name in NAMES}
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


class RandomTerm:
    def __init__(self, make_term, seed):
        self.chance = random.Random(seed)
        self.dues, self.worth, self.steps, self.penalty = [6, 12, 18], 10, 150, 20
        self.term = term = make_term(self.text(), **self.keys())
        rows = (
            f"{team},{IDS[name]},{name}" for team, name in zip(FIRST_TEAMS, NAMES, strict=False)
        )
        term.roster("\n".join(["team,id,name", *rows]))
        term.benchmark("Staff", 9)
        self.count = self.released_marks_checked = 0
        self.erased = set()
        self.extensions = {name: {} for name in MILESTONES}
        self.own_reasons = {}  # of overrides, by student
        self.may_rise, self.chosen = set(), set()  # students and milestones
        self.announced = {}  # what the last step said that it changes, or None for any value

    def text(self):
        goals = [
            f'{{score = 8, points = 2}}, {{above = "Staff", points = {self.worth}}}',
            f"{{between = [0, 20], points = {self.worth}}}",
            '{beats = "sensible", points = 4}, {finals_place = 1, points = 1}',
        ]
        rules = ["", f"rules = {{steps = {SECRET_STEPS}}}", ""]
        late = f"[late]\ngrace_days = 2\npenalty_percent = {self.penalty}\nmax_days = {LATE_DAYS}\n"
        return late + "".join(map(milestone, MILESTONES, self.dues, goals, rules))

    def keys(self):
        return {
            "steps": self.steps,
            "finalists": 2,
            "updates_close": on_day(18),
            "registration": "approval",
            "max_team_size": 3,
        }

    def do(self, *arguments, **options):
        return self.term.do(*arguments, **options)

    def students(self):
        """Those whose teams are in the league."""
        waiting = {team.id for team in ops.sign_ups(self.term.league, ORGANISER).teams}
        return [each for each in self.term.league.people.students() if each.team not in waiting]

    def a_student(self):
        return self.chance.choice(self.students()).name

    def a_team(self):
        return self.term.league.team_with_id(self.chance.choice(self.students()).team)

    def a_milestone(self):
        """Mostly one that is due, since more can go wrong there."""
        day = (self.term.time - NOON) / DAY
        due = [name for name, at in zip(MILESTONES, self.dues, strict=True) if at < day]
        return self.chance.choice(MILESTONES + 4 * due + 4 * due[-1:])

    def a_late_team(self):
        """A team and a milestone. If it can, the team has just handed in during its late days."""
        by = self.term.student(self.a_student())
        offered = [each.milestone for each in self.term.view(by).late_offers]
        if offered:
            self.do(
                ops.hand_in,
                bot(self.chance.randint(1, 20)),
                self.term.time + 1,
                not_late=True,
                by=by,
            )
        return self.term.league.team_with_id(by.team), self.chance.choice(offered or MILESTONES)

    def a_version(self, team):
        """Often the latest."""
        versions = [each.version for each in team.versions]
        return self.chance.choice([None, *versions, *versions[-1:] * len(versions)])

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
        assert self.do(ops.history_of, caller.team)[-1].who == LABELS[name]
        for each in MILESTONES:
            if f"counts late for {each}" in receipt.receipt:
                assert late_for is None or each in late_for
                self.may_rise |= self.members(self.term.league.team_with_id(caller.team), each)
        return receipt

    def wait(self):
        self.term.time += self.chance.uniform(0.2, 1.6) * DAY

    def hand_in(self):
        self.term.play()
        before = self.seen()
        if "counts late" not in self._upload(self.chance.choice([None, []])).receipt:
            self.term.play()
            self.assert_same(before, but=self.undecided(before))

    def hand_in_late(self):
        self._upload([self.a_milestone()])

    def own_late(self):
        team, name = self.a_late_team()
        by = self.term.student(next(iter(sorted(self.members(team, name))))[0])
        self.do(ops.count_own_late, name, self.a_version(team), by=by)
        self.may_rise |= self.members(team, name)

    def late(self):
        team, name = self.a_late_team()
        self.do(ops.count_late, team.name, name, self.a_version(team))
        self.may_rise |= self.members(team, name)

    def pick(self):
        by, before = self.term.student(self.a_student()), self.seen()
        version = self.a_version(self.term.league.team_with_id(by.team))
        self.do(ops.pick, version, by=by)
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
        said = self.do(ops.override_mark, who, name, points, reason=reason, confirm=True)
        self.announced = {key: self.seen()[key].points for key in reached}
        self.assert_said(said, before)

    def accept(self):
        held = [(team, each.name) for each in self.term.marks().milestones for team in each.held]
        team, name = self.chance.choice(held or [(self.a_team().name, self.a_milestone())])
        self.do(ops.accept, team, name, reason="their own work")

    def release(self):
        name, before = self.a_milestone(), self.seen()
        expected = {
            (e.who.partition(" (")[0], name): e.after
            for e in self.term.marks().differences
            if e.milestone == name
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

    def roster(self):
        name = self.chance.choice([each for each in NAMES if each not in self.erased])
        team = self.chance.choice([self.a_team().name, self.a_name()])
        self._regroup(lambda: self.term.roster(f"team,id,name\n{team},{IDS[name]},{name}\n"))

    def merge(self):
        team, into = self.a_team(), self.a_team()
        self._regroup(lambda: self.do(ops.merge_teams, team.name, into.name))

    def invite(self):
        return self.do(ops.invite, by=self.term.student(self.a_student())).token

    def withdraw(self):
        by = self.term.student(self.a_student())
        self.do(ops.invite, by=by)
        self.do(ops.withdraw, self.do(ops.teammates, by=by).invitations[0].number, by=by)

    def join(self):
        teams = [each.team for each in self.students()]
        alone = [each for each in self.students() if teams.count(each.team) == 1]
        by = self.term.student(self.chance.choice(alone or self.students()).name)
        self._regroup(lambda: self.do(ops.join, self.invite(), confirm=True, by=by))

    def leave(self):
        token = self.do(ops.issue_token, (team := self.a_team()).name).token
        by = self.term.student(min(self.members(team, ""))[0])
        self._regroup(lambda: self.do(ops.leave, confirm=True, by=by))
        self.assert_ended(token)

    def rename(self):
        teams = self.term.league.read.teams().values()
        before, team = self.seen(), self.chance.choice(list(teams))
        self.do(ops.rename_team, team.name, "Sample" if team.is_benchmark else self.a_name())
        self.assert_same(before)

    def own_alias(self):
        by = self.term.student(name := self.a_student())
        self.do(ops.set_own_alias, self.chance.choice([f"Go {self.count}", name]), by=by)

    def alias(self):
        before = self.seen()
        self.do(ops.set_alias, self.a_team().name, f"Number {self.count}")
        self.assert_same(before)

    def _leave(self, command):
        if len(self.students()) <= 4:
            return None
        student = self.chance.choice(self.students())
        token = self.do(ops.issue_token, self.term.league.team_with_id(student.team).name).token
        self.do(command, student.student_id, confirm=True)
        self.assert_ended(token, self.term.links[student.name])
        return student.name

    def drop(self):
        self._leave(ops.drop_student)

    def erase(self):
        if name := self._leave(ops.erase):
            self.erased.add(name)

    def token(self):
        team = self.a_team()
        earlier = self.do(ops.issue_token, team.name).token
        token = self.do(ops.issue_token, team.name).token
        self.assert_ended(earlier)
        assert ops.caller_with_token(self.term.league, token).team == team.id

    def revoke_token(self):
        team = self.a_team()
        token = self.do(ops.issue_token, team.name).token
        self.do(ops.revoke_token, team.name)
        members = (each.name for each in self.students() if each.team == team.id)
        self.assert_ended(token, *(self.term.links[name] for name in members))
        self.term.renew_links()

    def links(self):
        earlier = list(self.term.links.values())
        self.term.renew_links()
        self.assert_ended(*earlier)

    def own_token(self):
        by = self.term.student(name := self.a_student())
        self.term.league.people.set_platform_id(by.person, f"platform-{by.person}")
        earlier = self.term.links[name]
        self.term.links[name] = self.do(launching.issue_own_token, confirm=True, by=by).token
        self.assert_ended(earlier)
        assert ops.caller_with_token(self.term.league, self.term.links[name]) == by

    def role(self):
        was, role = self.chance.sample(["assistant", "organiser"], 2)
        token = self.do(ops.add_staff, "Tutor", role=was, confirm=True).token
        self.do(set_role, "Tutor", role)
        assert ops.caller_with_token(self.term.league, token).role == role

    def unlink(self):
        course = PlatformCourse(issuer="a", client_id="b", deployment="c", context="d")
        launch = launching.Launch(course, PlatformUser("teacher", "", "Teacher", ""), "teacher")
        before = self.seen()
        launching.link_course(self.term.league, ORGANISER, launch)
        self.do(launching.unlink_course, confirm=True)
        assert platform_course(self.term.league) is None
        self.assert_same(before)

    def sign_up(self):
        name = self.chance.choice(
            [each for each in NAMES + 3 * NAMES[-2:] if each not in self.erased]
        )
        members = [NewMember(student_id=IDS[name], name=name)]
        self.count += 1
        self._regroup(lambda: self.do(ops.sign_up, f"{name} {self.count}", "", members, by=PUBLIC))

    def approve(self):
        for team in self.do(ops.sign_ups).teams[:1]:
            before = self.seen()
            self.do(ops.approve_team, team.name)
            self.term.renew_links()
            self.assert_same(before)

    def reject(self):
        for team in self.do(ops.sign_ups).teams[:1]:
            self._regroup(lambda team=team: self.do(ops.reject_team, team.name))

    def remove(self):
        teams = self.term.league.read.teams().values()
        for team in [each for each in teams if not (each.members or each.is_benchmark)][:1]:
            self._regroup(lambda team=team: self.do(ops.remove_team, team.name))

    def disqualify(self):
        team = self.a_team()
        self.do(ops.disqualify, team.name, reason="why", undo=team.disqualified is not None)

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
        self.term.rewrite(self.text(), **self.keys())

    def add(self):
        team = next(each for each in self.term.league.read.teams().values() if each.is_benchmark)
        self.do(ops.add_entry, team.name, bot(self.chance.randint(5, 15)), self.term.time)

    def settings(self):
        penalty, steps = self.chance.choice([10, 20]), self.chance.choice([150, HALVING_STEPS])
        changes = {"late": {"penalty_percent": penalty}, "rules": {"steps": steps}}
        self.do(ops.edit_settings, self.do(ops.editable_settings).revision, changes, confirm=True)
        self.penalty, self.steps = penalty, steps

    def close(self):
        self.do(ops.close, confirm=True)

    def reopen(self):
        self.do(ops.reopen, reason="it closed too soon")

    def publish(self):
        if self.term.time > NOON + 15 * DAY:  # sooner, it would leave little to reopen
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

    def assert_ended(self, *tokens):
        assert all(ops.caller_with_token(self.term.league, each) == PUBLIC for each in tokens)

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
                assert f"{LABELS[key[0]]}: from {was.points:g} to {now.points:g}." in said.sentences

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
        seen = self.seen()
        export = "First name,Last name,ID number,Email address,Last downloaded from this course\n"
        export += "".join(f"{name.replace(' ', ',')},{IDS[name]},,1\n" for name in NAMES)
        done = ops.gradebook_into(self.term.league, ORGANISER, into=export.encode())
        gradebook = {row["ID number"]: row for row in rows_of(done.data.decode("utf-8-sig"))}
        text = ops.marks_csv(self.term.league, ORGANISER).data.decode("utf-8-sig")
        table = {row["student_id"]: row for row in rows_of(text)}
        is_public = ops.phase(self.term.league, PUBLIC) == "published"
        for student in self.students():
            for view in self.term.view(self.term.student(student.name)).milestones:
                mark = seen[student.name, view.name]
                is_told = mark.is_released and (is_public or view.name != "Three")
                for sheet, points in (
                    (gradebook, mark.points if is_told else None),
                    (table, mark.points),
                ):
                    cell = sheet[student.student_id][view.name]
                    assert (float(cell) if cell else None) == points
                assert bool(view.mark) == is_told
                assert not is_told or view.mark.points == mark.points

    def check_one_team_alone(self):
        """Its marks are the same whether or not the other teams are read."""
        league, everyone = self.term.league, self.term.marks()
        for team in league.read.team_names():
            alone = ops.marks(league, ORGANISER, explain=team.name)
            assert alone.marks == [each for each in everyone.marks if each.team == team.name]
            assert alone.differences == [e for e in everyone.differences if e.team == team.name]
            assert alone.warnings == everyone.warnings

    def check_secrets(self):
        league, term = self.term.league, self.term
        public = json.dumps(
            [
                asdict(ops.standings(league, PUBLIC)),
                as_json(league, term.view(PUBLIC)),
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
            text = json.dumps(as_json(league, view))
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
        try:
            getattr(self, name.replace("-", "_"))()
        except UserError as refusal:  # it must change nothing, which the checks hold
            assert refusal.code != "unconfirmed", refusal
            print(f"refused: {refusal.code}")
        if self.chance.random() < 0.8 or name == "wait":
            self.term.play()
        self.check_released_marks_stand(before)
        self.check_one_team_alone()
        self.check_everyone_agrees()
        self.check_secrets()


# How often each step is taken. A step is the method of that name, which is its operation's name.
STEPS = {
    "wait": 22,
    "hand-in": 18,
    "hand-in-late": 8,
    "release": 9,
    "join": 4,
    **dict.fromkeys(["invite", "withdraw", "leave"], 1),
    **dict.fromkeys(["extend", "override", "own-late", "roster", "edit"], 4),
    **dict.fromkeys(["choose", "rejudge", "reopen", "sign-up"], 3),
    **dict.fromkeys(["merge", "rename", "restart", "accept", "pick", "publish"], 2),
    **dict.fromkeys(["late", "settings", "approve"], 2),
    **dict.fromkeys(["drop", "erase", "remove", "reject", "disqualify", "hide", "add", "close"], 1),
    **dict.fromkeys(["alias", "own-alias", "token", "revoke-token", "links"], 1),
    **dict.fromkeys(["own-token", "role", "unlink"], 1),
}
LEFT_OUT = {
    "add-staff": "it changes only who is on the staff",
    "revoke-staff": "it changes only who is on the staff",
    "stage": "it gives a token for showing the finals, which no student or team has",
    "erase-earlier": "these terms keep no entries of an earlier league",
    "announce": "it stores a text that is meant for everyone",
    "platform-roster": "these terms have no platform, and it stores its list as roster does",
    "resend": "it changes only when a platform is next asked",
    "challenge": "these terms have no ladder, and a challenge counts for nothing",
}


def test_every_change_is_a_step_or_is_left_out_for_a_reason():
    changes = {
        name for name, each in operations().items() if each.kind in ("change", "slow change")
    }
    assert changes - STEPS.keys() == LEFT_OUT.keys()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_term(make_term, seed):
    played = RandomTerm(make_term, seed)
    # By chance a term may have no release, and it then goes on for longer.
    while played.term.time < NOON + (26 if played.released_marks_checked else 60) * DAY:
        (name,) = played.chance.choices(list(STEPS), list(STEPS.values()))
        print(f"day {(played.term.time - NOON) / DAY:.2f}: {name}")
        played.step(name)
    assert played.released_marks_checked
