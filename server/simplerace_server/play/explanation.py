"""Where a bot loses its points, found by playing its recorded trials again."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from simplerace_games import find_game
from simplerace_games.game import DrivingFault, DrivingFaults, Game, Rows
from simplerace_server.play.replay import RecordedTrial, Replay, Seat, batches, playback

WORST_TRIALS = 3
LANES = 20  # the most trials whose sensors are in memory at once
LEAST_COST = 0.25  # a fault that costs fewer points than this is not mentioned
LEAD_IN_STEPS = 10  # a moment is shown from this many steps before the fault
LATE = DrivingFault(
    "Answering late",
    "The bot's answer did not come in time, so the car coasted. Do less work in each step.",
)


class Moment(NamedTuple):
    trial: int
    step: int
    steps: int  # how long it lasts


class FaultCost(NamedTuple):
    fault: str
    title: str
    advice: str
    cost: float  # in points a trial, beside the rival
    steps: float  # that the bot spends on it for each point that it scores
    rival_steps: float
    moment: Moment | None  # the longest stretch of it


class WorstTrial(NamedTuple):
    trial: int
    score: float
    ending: list[str]


@dataclass
class Explanation:
    score: float
    trials: int
    worst: list[WorstTrial]
    rival: str | None = None  # only if the game can tell faults
    rival_score: float = 0
    findings: list[FaultCost] = field(default_factory=list)  # the costliest first

    @property
    def costly(self) -> list[FaultCost]:
        return [each for each in self.findings if each.cost >= LEAST_COST and each.moment]

    @property
    def rest(self) -> float:
        """The part of the gap to the rival that no fault explains."""
        return self.rival_score - self.score - sum(each.cost for each in self.findings)

    @property
    def summary(self) -> str:
        text = f"It scored {self.score:.1f} in {self.trials} trials"
        if self.rival is None:
            return f"{text}."
        text += f", and {self.rival} scored {self.rival_score:.1f} in the same ones."
        if not self.costly:
            text += " It loses next to nothing to any fault that we look for."
        return text


class _Profile(NamedTuple):
    score: float
    shares: Counter[str]
    moments: dict[str, Moment]


def explain(own: Replay, late_steps: Mapping[int, int], rival: Replay | None = None) -> Explanation:
    """Explains a qualifying run. `rival` has the same trials, and by default is a house bot's."""
    game = find_game(own.game)
    score = fmean(each.seats[own_seat(own, each)].score for each in own.trials)
    found = Explanation(score, len(own.trials), _worst_trials(game, own))
    if game.faults is None:
        return found
    rival = rival or _with_house_bot(own, game.faults.house_rival)
    ours, theirs = (
        _profile(game, game.faults, own, late_steps),
        _profile(game, game.faults, rival, {}),
    )
    found.rival, found.rival_score = rival.trials[0].seats[0].name, theirs.score
    length = game.rules(own.rules).steps
    for name, fault in {**game.faults.kinds, "late": LATE}.items():
        share, rival_share = ours.shares[name], theirs.shares[name]
        # The extra time that this takes for each point, as points. With the steps that have no
        # fault, these add up to the gap between the two scores.
        cost = share * theirs.score - rival_share * ours.score
        found.findings.append(
            FaultCost(
                fault=name,
                title=fault.title,
                advice=fault.advice,
                cost=cost,
                steps=share * length / max(1, ours.score),
                rival_steps=rival_share * length / max(1, theirs.score),
                moment=ours.moments.get(name),
            )
        )
    found.findings.sort(key=lambda each: -each.cost)
    return found


def own_seat(replay: Replay, trial: RecordedTrial) -> int:
    """The seat of the bot that a qualifying run scores. It sits first in the run's first trial."""
    houses = [seat.house for seat in trial.seats]
    return houses.index(None if None in houses else replay.trials[0].seats[0].house)


def _with_house_bot(replay: Replay, name: str) -> Replay:
    """Put a house bot in the first seat.

    Its scores are not filled in, since playing it gives them.
    """
    seat = Seat(name=name, house=name, score=0, verdict="ok")
    trials = [
        RecordedTrial(trial=each.trial, seats=[seat, *each.seats[1:]]) for each in replay.trials
    ]
    return replay.model_copy(update={"trials": trials})


def _worst_trials(game: Game, replay: Replay) -> list[WorstTrial]:
    def score(trial: RecordedTrial) -> float:
        return trial.seats[own_seat(replay, trial)].score

    worst = []
    for trial in sorted(replay.trials, key=score, reverse=not game.higher_wins)[:WORST_TRIALS]:
        *_, batch = playback(replay, [trial])
        names = [seat.name for seat in trial.seats]
        names[own_seat(replay, trial)] = "Your bot"
        worst.append(WorstTrial(trial.trial, score(trial), game.words.ending(batch, names)))
    return worst


def _profile(
    game: Game, faults: DrivingFaults, replay: Replay, late_steps: Mapping[int, int]
) -> _Profile:
    counts, moments, scores, total = Counter[str](), dict[str, Moment](), [], 0
    for trial, score, sensors, is_neutral in _recordings(game, replay):
        found = faults.classify(sensors)
        # A replay does not say which steps were late, but each of those has the neutral action.
        neutral = [at for at, each in enumerate(is_neutral) if each]
        for at in neutral[len(neutral) - min(len(neutral), late_steps.get(trial, 0)) :]:
            found[at] = "late"
        at = 0
        for fault, group in groupby(found):
            steps = len(list(group))
            if fault and (fault not in moments or steps > moments[fault].steps):
                moments[fault] = Moment(trial, max(0, at - LEAD_IN_STEPS), steps)
            at += steps
        counts.update(filter(None, found))
        scores.append(score)
        total += len(found)
    return _Profile(fmean(scores), Counter({k: n / total for k, n in counts.items()}), moments)


def _recordings(game: Game, replay: Replay) -> Iterator[tuple[int, float, Rows, list[bool]]]:
    """For each trial, the first seat's score, its sensors and whether each action was neutral."""
    width, actions = len(game.sensors), len(game.actions)
    for trials in batches(replay.trials, game.lanes(LANES)):
        recordings = [(array("d"), list[bool]()) for _ in trials]
        for batch in playback(replay, trials):
            seen, chosen = batch.sensors[0], batch.actions[0]
            for lane, (sensors, is_neutral) in enumerate(recordings):
                sensors += seen[lane * width : (lane + 1) * width]
                is_neutral.append(not any(chosen[lane * actions : (lane + 1) * actions]))
        for trial, score, (sensors, is_neutral) in zip(
            trials, batch.scores(0), recordings, strict=True
        ):
            yield trial.trial, score, sensors, is_neutral[1:]
