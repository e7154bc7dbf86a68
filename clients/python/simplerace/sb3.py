"""A vector environment in Stable-Baselines3's own interface."""

from importlib.util import find_spec

if not find_spec("stable_baselines3"):
    raise ImportError("Stable-Baselines3 is not installed: pip install stable-baselines3")

from simplerace_bots.learning.sb3 import RaceVecEnv

__all__ = ["RaceVecEnv"]
