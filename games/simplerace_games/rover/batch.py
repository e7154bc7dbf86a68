"""A trial: the runs of one map, with a pause before each."""

from collections.abc import Sequence
from math import ceil, radians

from simplerace_games.game import RowAndObjects, Rows, blank, zero_rows
from simplerace_games.jit import store
from simplerace_games.rover.house import HOUSE_BOTS
from simplerace_games.rover.motion import FRAME_MS, Vehicle
from simplerace_games.rover.rows import NO_OUTCOME, TIMEOUT, Action, Rules, Sensors
from simplerace_games.rover.run import RunInProgress, score_of
from simplerace_games.rover.worlds import GENERATED, generate, read_world
from simplerace_games.seeds import random_bytes
from simplerace_games.shapes import Circle, Rect, Shape, arrowhead

PAUSE = 10  # frames
RUNS_COUNTED = 3
COLOURS = {"home": "green", "boulder": "grey", "crater": "ink", "martian": "blue"}


def frames_in_a_run(time_limit: int) -> int:
    return ceil(time_limit / FRAME_MS) + 1


def _reported(v: Vehicle) -> tuple[float, float, float, float]:
    return round(v.x, 3), round(v.y, 3), round(v.heading, 1), round(v.speed, 3)


class RoverBatch:
    def __init__(
        self, rules: Rules, seed: int, trials: Sequence[int], house: Sequence[str | None]
    ) -> None:
        (self._trial,), (self._house,) = trials, house
        self._rules, self._seed = rules, seed
        self.world = (
            generate(seed, self._trial) if rules.map == GENERATED else read_world(rules.map)
        )
        self._row = RowAndObjects("d", blank(Sensors))
        self.sensors: list[Rows] = [self._row]
        self.actions = [zero_rows(1, Action)]
        self.run_scores: list[int] = []
        self.run_outcomes: list[int] = []
        self._score = self.scores(0)[0]
        self._outing, self._pause, self._steps_left = self._next_outing(), PAUSE, rules.steps
        self._sense(NO_OUTCOME)

    def _next_outing(self) -> RunInProgress:
        number = len(self.run_scores)
        run = self.world.runs[number]
        count = len(run.enemies) * frames_in_a_run(self.world.time_limit)
        return RunInProgress(
            self.world, run, random_bytes(self._seed, self._trial, f"run {number}", count)
        )

    def step(self) -> bool:
        outing, outcome = self._outing, NO_OUTCOME
        self._steps_left -= 1
        if len(self.run_scores) == len(self.world.runs):  # the bot has seen how the last ended
            self._steps_left = 0
        elif self._pause:
            self._pause, outing.bounce = self._pause - 1, None
            if not self._pause:
                self._outing = self._next_outing()
        else:
            if self._house:
                store(self.actions[0], 0, HOUSE_BOTS[self._house](self.seen))
            outing.play_frame(Action(*self.actions[0]), self._rules.delay_ms)
            if outcome := outing.outcome:
                self.run_scores.append(score_of(outcome, outing.time, self.world.time_limit))
                self.run_outcomes.append(outcome)
                self._score, self._pause = self.scores(0)[0], PAUSE
        self._sense(outcome)
        return self._steps_left > 0

    def scores(self, seat: int) -> list[int]:
        timeouts = [score_of(TIMEOUT, 0, self.world.time_limit)] * len(self.world.runs)
        every_run = self.run_scores + timeouts[len(self.run_scores) :]
        return [sum(sorted(every_run)[:RUNS_COUNTED])]

    def draw(self, lane: int) -> list[Shape]:
        """Only what the rover sees."""
        s, size = self.seen, self.world.size
        return [
            Rect(-size / 2, -size / 2, size, size, "floor"),
            Circle(0, 0, 5, "green"),
            *(Circle(o.x, -o.y, max(o.radius, size / 200), COLOURS[o.kind]) for o in s.objects),
            arrowhead(s.x, -s.y, -radians(s.heading), size / 30, "red"),
        ]

    def _sense(self, outcome: int) -> None:
        outing, world, params = self._outing, self.world, self.world.vehicle_params
        bounce = (
            (outing.bounce[0], *_reported(outing.bounce[1])) if outing.bounce else (-1, 0, 0, 0, 0)
        )
        self.seen = Sensors._make((
            not self._pause, outing.time, *outing.rover.action, *_reported(outing.rover.vehicle),
            *bounce, outcome, self.run_scores[-1] if self.run_scores else 0,
            world.size, world.time_limit, params.rear_view, params.front_view,
            params.handling.max_speed, params.handling.turn, params.handling.hard_turn,
            len(self.run_scores), self._score, self._steps_left > 0,
        ))  # fmt: skip
        self.seen.objects = self._row.objects = [] if self._pause else outing.visible()
        store(self._row, 0, self.seen)
