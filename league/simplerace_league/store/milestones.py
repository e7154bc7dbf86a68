"""What the league has fixed of each milestone, joined with what league.toml says of it now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

from simplerace_league.contest.schedule import derived_seed
from simplerace_league.course.milestones import Goal, LateRules, Milestone
from simplerace_league.records import RunSettings
from simplerace_league.settings import Settings


class Stored(TypedDict, total=False):
    name: str
    due: float
    rivals: dict[str, int]  # renamed benchmarks, by the names that its goals give them
    seed: str  # these three once it has fallen due
    settings: dict[str, Any]
    time: float
    released: dict[str, Any] | None  # its date, goals and late rules at the release


class Course(NamedTuple):
    milestones: list[Milestone]
    released: dict[str, Milestone]
    settings: dict[str, RunSettings]
    seeds: dict[str, int]


def terms_of(milestone: Milestone) -> dict[str, Any]:
    """What a release fixes."""
    goals = [goal._asdict() for goal in milestone.goals]
    return {"due": milestone.due, "goals": goals, "late": milestone.late._asdict()}


def course_of(settings: Settings, stored: Mapping[str, Stored], staff_seed: int) -> Course:
    course = Course([], {}, {}, {})
    for milestone, key in zip(settings.course, _keys(settings.course, stored), strict=True):
        fixed = stored.get(key, {})
        written = settings.milestone_settings[milestone.key]
        milestone = replace(milestone, key=key, goals=_bound(milestone.goals, fixed))
        # One whose date was moved past the time at which it fell due is open again.
        if fixed.get("time", 0) > milestone.due:
            milestone = replace(milestone, seed=int(fixed["seed"], 16))
        course.milestones.append(milestone)
        course.settings[key] = written
        trials = min(written.trials, settings.provisional_trials)
        course.settings[milestone.preview_key] = written._replace(trials=trials)
        course.seeds[milestone.preview_key] = derived_seed(staff_seed, "preview")
    listed = {each.key: each for each in course.milestones}
    for key, fixed in stored.items():
        if "seed" not in fixed:
            continue
        course.seeds[key] = seed = int(fixed["seed"], 16)
        if key not in listed or listed[key].seed is not None:
            course.settings[key] = RunSettings(**fixed["settings"])
        if terms := fixed.get("released"):
            goals = [Goal(**each | {"figures": tuple(each["figures"])}) for each in terms["goals"]]
            course.released[key] = Milestone(
                key=key,
                name=listed[key].name if key in listed else fixed["name"],
                due=terms["due"],
                goals=_bound(goals, fixed),
                late=LateRules(**terms["late"]),
                own_rules={},
                is_secret=False,
                seed=seed,
            )
    return course


def _keys(milestones: Sequence[Milestone], stored: Mapping[str, Stored]) -> list[str]:
    """Find each by its name. One with a new name and the date of a lost one was renamed."""
    by_name = {each["name"].casefold(): key for key, each in stored.items()}
    named = {by_name.get(each.key) for each in milestones}
    lost = {each.get("due"): key for key, each in stored.items() if key not in named}
    keys = []
    for milestone in milestones:
        key = by_name.get(milestone.key) or lost.pop(milestone.due, None)
        if key is None:
            key = milestone.key
            while key in stored:  # one that has since been renamed
                key += "\n"
        keys.append(key)
    return keys


def _bound(goals: Sequence[Goal], fixed: Stored) -> list[Goal]:
    rivals = fixed.get("rivals", {})
    return [goal._replace(rival_id=rivals.get(goal.rival.casefold())) for goal in goals]
