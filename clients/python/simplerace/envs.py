"""Gymnasium and PettingZoo environments, on the server's own rules. They need the `train` extra."""

from collections.abc import Mapping
from typing import Any

import numpy

try:
    import gymnasium
    import pettingzoo
except ImportError:
    raise ImportError(
        "the train extra is not installed: pip install numba matplotlib gymnasium pettingzoo"
    ) from None
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from simplerace._episodes import Array, Episodes

__all__ = ["RaceEnv", "RaceParallelEnv", "RaceVectorEnv"]

Info = dict[str, Any]
RuleChanges = Mapping[str, object] | None


def _against(opponent: str | None) -> list[str | None]:
    return [None, opponent] if opponent else [None]


def _no_rendering(mode: str | None) -> None:
    """Learning libraries pass a mode unasked, and try without it after a TypeError."""
    if mode is not None:
        raise TypeError("render_mode must be None; to watch a policy, race it with --replay")


class RaceEnv(gymnasium.Env[Array, Array]):
    """One learner in seat 0, alone or against a house bot."""

    def __init__(
        self,
        *,
        opponent: str | None = None,
        rules: RuleChanges = None,
        game: str = "simplerace",
        render_mode: None = None,
    ) -> None:
        _no_rendering(render_mode)
        self._episodes = Episodes(game, rules, _against(opponent), 1)
        self.observation_space = self._episodes.observation_space()
        self.action_space = self._episodes.action_space()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._episodes.begin(seed)
        return self._episodes.observe(0)[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        ((reward,),) = self._episodes.step([action])
        (terminated,), (truncated,) = self._episodes.ends(0)
        return self._episodes.observe(0)[0], float(reward), bool(terminated), bool(truncated), {}


class RaceVectorEnv(VectorEnv[Array, Array, Array]):
    """Many of `RaceEnv`, stepped by one call of the compiled rules."""

    def __init__(
        self,
        num_envs: int,
        *,
        opponent: str | None = None,
        rules: RuleChanges = None,
        game: str = "simplerace",
        render_mode: None = None,
    ) -> None:
        _no_rendering(render_mode)
        self._episodes = Episodes(game, rules, _against(opponent), num_envs)
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = self._episodes.observation_space()
        self.single_action_space = self._episodes.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._episodes.begin(seed)
        return self._episodes.observe(0), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        episodes = self._episodes
        ended = numpy.flatnonzero(numpy.logical_or(*episodes.ends(0)))
        (rewards,) = (
            episodes.step([actions]) if episodes.is_playing else [numpy.zeros(self.num_envs)]
        )
        if len(ended):
            episodes.restart(ended)
        return episodes.observe(0), rewards, *episodes.ends(0), {}


class RaceParallelEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Two learners, `red` in seat 0 and `blue` in seat 1."""

    def __init__(
        self, *, rules: RuleChanges = None, game: str = "simplerace", render_mode: None = None
    ) -> None:
        _no_rendering(render_mode)
        self._episodes = episodes = Episodes(game, rules, [None, None], 1)
        self.metadata, self.render_mode = {"name": f"{game}_v1"}, None
        self.possible_agents = ["red", "blue"]
        self.agents: list[str] = []
        self.observation_spaces = {
            each: episodes.observation_space() for each in self.possible_agents
        }
        self.action_spaces = {each: episodes.action_space() for each in self.possible_agents}

    def observation_space(self, agent: str) -> gymnasium.Space[Array]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Array]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        self._episodes.begin(seed)
        self.agents = self.possible_agents[:]
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Array]) -> tuple[Info, Info, Info, Info, Info]:
        agents = self.agents
        neutral = numpy.zeros(self.action_space("red").shape or ())  # for one whose trial is over
        rewards = self._episodes.step(
            [actions[agent] if agent in agents else neutral for agent in self.possible_agents]
        )
        ends = {agent: self._episodes.ends(self.possible_agents.index(agent)) for agent in agents}
        self.agents = [agent for agent in agents if not any(ends[agent])]
        return (
            {agent: seen for agent, seen in self._observe().items() if agent in agents},
            {agent: float(rewards[self.possible_agents.index(agent)][0]) for agent in agents},
            {agent: bool(ends[agent][0][0]) for agent in agents},
            {agent: bool(ends[agent][1][0]) for agent in agents},
            {agent: {} for agent in agents},
        )

    def _observe(self) -> Info:
        seats = enumerate(self.possible_agents)
        return {agent: self._episodes.observe(seat)[0] for seat, agent in seats}


gymnasium.register(
    "simplerace/Race-v1", f"{__name__}:RaceEnv", vector_entry_point=f"{__name__}:RaceVectorEnv"
)
