"""Gymnasium and PettingZoo environments, on the server's own rules. They need the `train` extra."""

import re
from collections.abc import Mapping
from typing import Any

from simplerace_protocol.extras import missing_extra

try:
    import gymnasium
    import numpy
    import pettingzoo
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space
except ModuleNotFoundError as error:
    raise ImportError(missing_extra("train", "there are no environments")) from error

from simplerace._encoding import Array
from simplerace._episodes import Episodes, Opponent, Seeds
from simplerace._rendering import check_mode, rgb_array
from simplerace_games import DEFAULT_GAME, GAMES
from simplerace_protocol.errors import UserError

__all__ = ["RaceEnv", "RaceParallelEnv", "RaceVectorEnv"]

Info = dict[str, Any]
RuleChanges = Mapping[str, object] | None

MODES = {"render_modes": ["rgb_array"]}


def _metadata(episodes: Episodes) -> Info:
    return MODES | {"render_fps": episodes.game.steps_per_second}


def _own_info(episodes: Episodes, seat: int) -> Info:
    return {key: float(values[0]) for key, values in episodes.info(seat).items()}


class RaceEnv(gymnasium.Env[Array, Any]):
    """One learner in seat 0, alone or against an opponent."""

    metadata = MODES

    def __init__(
        self,
        *,
        opponent: Opponent = None,
        rules: RuleChanges = None,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        version: int = 2,
        shaped: bool = False,
        discrete: bool = False,
    ) -> None:
        self.render_mode = check_mode(render_mode)
        self._episodes = Episodes(
            None, game=game, rules=rules, version=version, shaped=shaped, discrete=discrete,
            opponent=opponent,
        )  # fmt: skip
        self.metadata = _metadata(self._episodes)
        self.observation_space = self._episodes.observation_space()
        self.action_space = self._episodes.action_space()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._episodes.reset(seed)
        return self._episodes.observe(0)[0], _own_info(self._episodes, 0)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        episodes = self._episodes
        reward = float(episodes.step([action])[0][0])
        terminated, truncated = (bool(each[0]) for each in episodes.ends(0))
        return episodes.observe(0)[0], reward, terminated, truncated, _own_info(episodes, 0)

    def render(self) -> Any:
        return rgb_array(self._episodes.picture(0)) if self.render_mode else None


class RaceVectorEnv(VectorEnv[Array, Array, Array]):
    """Many of `RaceEnv`, stepped by one call of the compiled rules."""

    metadata = MODES | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        *,
        opponent: Opponent = None,
        rules: RuleChanges = None,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        version: int = 2,
        shaped: bool = False,
        discrete: bool = False,
        max_episode_steps: int | None = None,
    ) -> None:
        self.render_mode = check_mode(render_mode)
        self._episodes = Episodes(
            num_envs, game=game, rules=rules, version=version, shaped=shaped, discrete=discrete,
            opponent=opponent, most_steps=max_episode_steps,
        )  # fmt: skip
        self.num_envs = num_envs
        self.metadata = self.metadata | _metadata(self._episodes)
        self.single_observation_space = self._episodes.observation_space()
        self.single_action_space = self._episodes.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = numpy.zeros(num_envs, bool)

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Array, Info]:
        mask = (options or {}).get("reset_mask")
        if mask is not None:
            mask = numpy.asarray(mask)
            if mask.shape != (self.num_envs,) or mask.dtype != bool:
                raise UserError(
                    "bad_reset_mask", f"reset_mask must be an array of {self.num_envs} booleans"
                )
        super().reset(seed=seed if isinstance(seed, int) else None)
        self._episodes.reset(seed, mask)
        self._ended[slice(None) if mask is None else mask] = False
        return self._episodes.observe(0), self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        episodes, ended = self._episodes, numpy.count_nonzero(self._ended)
        is_playing = ended < self.num_envs
        rewards = episodes.step([actions])[0] if is_playing else numpy.zeros(self.num_envs)
        if ended:
            episodes.reset(mask=self._ended)
            rewards[self._ended] = 0
        terminated, truncated = episodes.ends(0)
        self._ended = terminated | truncated
        return episodes.observe(0), rewards, terminated, truncated, self._info()

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return tuple(rgb_array(self._episodes.picture(lane)) for lane in range(self.num_envs))

    def _info(self) -> Info:
        info = self._episodes.info(0)
        return info | {f"_{key}": numpy.ones(self.num_envs, bool) for key in info}


class RaceParallelEnv(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Two learners, `red` in seat 0 and `blue` in seat 1."""

    def __init__(
        self,
        *,
        rules: RuleChanges = None,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        version: int = 2,
        shaped: bool = False,
        discrete: bool = False,
    ) -> None:
        self.render_mode = check_mode(render_mode)
        self._episodes = episodes = Episodes(
            None, game=game, rules=rules, version=version, shaped=shaped, discrete=discrete,
            learners=2,
        )  # fmt: skip
        self.metadata = _metadata(episodes) | {"name": f"{game}_v{version}"}
        self.possible_agents = ["red", "blue"]
        self.agents: list[str] = []
        self.observation_spaces = {
            each: episodes.observation_space() for each in self.possible_agents
        }
        self.action_spaces = {each: episodes.action_space() for each in self.possible_agents}

    def observation_space(self, agent: str) -> gymnasium.Space[Array]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        self._episodes.reset(seed)
        self.agents = self.possible_agents[:]
        return self._observe(self._seats())

    def step(self, actions: Mapping[str, Any]) -> tuple[Info, Info, Info, Info, Info]:
        seats = self._seats()
        unused = numpy.zeros(self.action_space("red").shape or ())  # for one whose trial is over
        rewards = self._episodes.step(
            [actions[agent] if agent in seats else unused for agent in self.possible_agents]
        )
        terminated, truncated = {}, {}
        for agent, seat in seats.items():
            terminated[agent], truncated[agent] = map(numpy.ndarray.item, self._episodes.ends(seat))
        self.agents = [agent for agent in seats if not (terminated[agent] or truncated[agent])]
        observations, infos = self._observe(seats)
        return (
            observations,
            {agent: float(rewards[seat][0]) for agent, seat in seats.items()},
            terminated,
            truncated,
            infos,
        )

    def render(self) -> Array | None:
        return rgb_array(self._episodes.picture(0)) if self.render_mode else None

    def _seats(self) -> dict[str, int]:
        return {agent: self.possible_agents.index(agent) for agent in self.agents}

    def _observe(self, seats: Mapping[str, int]) -> tuple[Info, Info]:
        return (
            {agent: self._episodes.observe(seat)[0] for agent, seat in seats.items()},
            {agent: _own_info(self._episodes, seat) for agent, seat in seats.items()},
        )


def _register(name: str, **defaults: object) -> None:
    if re.fullmatch(r"[\w-]+", name) and f"simplerace/{name}" not in gymnasium.registry:
        single, vector = "simplerace.envs:RaceEnv", "simplerace.envs:RaceVectorEnv"
        gymnasium.register(f"simplerace/{name}", single, vector_entry_point=vector, kwargs=defaults)


_register("Race-v1", version=1)
_register("Race-v2", version=2)
for _name in GAMES.keys() - {DEFAULT_GAME}:
    _register(f"{_name.capitalize()}-v2", game=_name, version=2)
