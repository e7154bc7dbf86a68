"""The vector environment in Stable-Baselines3's interface."""

from collections.abc import Sequence
from typing import Any

import numpy
from stable_baselines3.common.vec_env import VecEnv

from simplerace._encoding import Array
from simplerace._episodes import Episodes, Opponent
from simplerace._rendering import check_mode, rgb_array
from simplerace.envs import Info, RuleChanges
from simplerace_games import DEFAULT_GAME

__all__ = ["RaceVecEnv"]

MOST_IMAGES = 16  # a video tiles the lanes


class RaceVecEnv(VecEnv):  # type: ignore[misc]
    """The lanes of a v2 environment. One that ends starts its next trial within the same step."""

    def __init__(
        self,
        num_envs: int,
        *,
        opponent: Opponent = None,
        rules: RuleChanges = None,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        shaped: bool = False,
        discrete: bool = False,
    ) -> None:
        self.render_mode = check_mode(render_mode)
        self._episodes = episodes = Episodes(
            num_envs, game=game, rules=rules, version=2, shaped=shaped, discrete=discrete,
            opponent=opponent,
        )  # fmt: skip
        self.num_envs = num_envs
        super().__init__(num_envs, episodes.observation_space(), episodes.action_space())
        self.metadata["render_fps"] = episodes.game.steps_per_second
        self._returns = numpy.zeros(num_envs)

    def reset(self) -> Array:
        self._episodes.reset(self._seeds[0])  # one seed serves all lanes
        self._reset_seeds()
        self._returns[:] = 0
        return self._episodes.observe(0)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[Info]]:
        episodes = self._episodes
        (rewards,) = episodes.step([self._actions])
        self._returns += rewards
        terminated, truncated = episodes.ends(0)
        observations, dones = episodes.observe(0), terminated | truncated
        infos: list[Info] = [{"score": score} for score in episodes.scores[0].tolist()]
        if dones.any():
            for lane in numpy.flatnonzero(dones).tolist():
                infos[lane] |= {
                    "terminal_observation": observations[lane],
                    "TimeLimit.truncated": not terminated[lane],
                    "episode": {"r": float(self._returns[lane]), "l": int(episodes.steps[lane])},
                }
            self._returns[dones] = 0
            episodes.reset(mask=dones)
            observations = episodes.observe(0)
        return observations, rewards.astype(numpy.float32), dones, infos

    def get_images(self) -> Sequence[Array]:
        lanes = range(min(self.num_envs, MOST_IMAGES))
        return [rgb_array(self._episodes.picture(lane)) for lane in lanes]

    def close(self) -> None:
        """Do nothing, as there is no process or file to close."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Give this object's attribute for each lane, as the lanes share it."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        raise AttributeError(f"a lane is no environment of its own, so it has no {method_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Say yes for a Monitor, as it reports its episodes in the same way."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
