"""With Stable-Baselines3 and torch. Only `make test-sb3` runs this file."""

import re
import subprocess
import sys

import gymnasium
import numpy
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize, VecVideoRecorder

from simplerace.envs import RaceEnv
from simplerace.sb3 import RaceVecEnv
from simplerace_server.launch import bundle
from tests.league.harness import job_for, needs_sandbox, verdicts, work
from tests.support import ROOT, simplerace

IDS = [f"simplerace/{name}-v2" for name in ("Race", "Hockey", "Circuit", "Rover")]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", IDS)
def test_its_checker_passes(name):
    check_env(gymnasium.make(name, render_mode="rgb_array"), skip_render_check=False)


@pytest.mark.parametrize("game", ["simplerace", "hockey"])
def test_ours_steps_as_its_own_vector_environment_does(game):
    options = {"game": game, "rules": {"steps": 20}, "shaped": True}
    ours, theirs = RaceVecEnv(1, **options), DummyVecEnv([lambda: RaceEnv(**options)])
    for env in (ours, theirs):
        env.seed(3)
    assert (ours.reset() == theirs.reset()).all()
    for step in range(1, 50):
        actions = numpy.array([ours.action_space.sample()])
        (*got, (info,)), (*expected, (their_info,)) = ours.step(actions), theirs.step(actions)
        assert all(map(numpy.array_equal, got, expected)) and got[2] == (step % 20 == 0)
        assert info["score"] == their_info["score"]
        if got[2]:
            assert (info["terminal_observation"] == their_info["terminal_observation"]).all()
            assert info["TimeLimit.truncated"] and info["episode"]["l"] == 20


@pytest.mark.filterwarnings("error::UserWarning")
def test_dqn_plays_itself_under_its_wrappers():
    def opponent(observations):
        return model.predict(observations)[0]

    env = VecNormalize(RaceVecEnv(4, discrete=True, opponent=opponent, rules={"steps": 30}))
    model = DQN("MlpPolicy", env, learning_starts=40, buffer_size=1000, seed=1)
    model.learn(200)
    _, lengths = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert lengths == [30] * 8


def test_videos_are_recorded(tmp_path):
    single = gymnasium.make(IDS[0], render_mode="rgb_array", rules={"steps": 5})
    with gymnasium.wrappers.RecordVideo(single, tmp_path / "single") as env:
        env.reset()
        for _ in range(5):
            env.step([2, 1])
    many = RaceVecEnv(2, render_mode="rgb_array")
    env = VecVideoRecorder(many, tmp_path / "many", lambda step: step == 0, video_length=3)
    env.reset()
    for _ in range(5):
        env.step(numpy.ones((2, 2)))
    env.close()
    assert sorted(each.parent.name for each in tmp_path.glob("*/*.mp4")) == ["many", "single"]


def test_the_manuals_network_learns_and_is_an_entry_within_the_default_cap(tmp_path):
    needs_sandbox()
    page = (ROOT / "docs/learning.md").read_text("utf-8")
    training, bot = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    shorter = training.replace("10_000_000", "800_000").replace("seed=2027", "seed=2027, trials=20")
    folder = tmp_path / "bot"
    folder.mkdir()
    score = float(subprocess.check_output([sys.executable, "-c", shorter], cwd=folder))
    assert score > 8  # an untrained network scores under 1, and benchmarks/ppo.py trains it fully
    blocked = "import sys; sys.modules.update(dict.fromkeys(['torch', 'numba', 'gymnasium']))\n"
    (folder / "bot.py").write_text(blocked + bot)
    printed = simplerace("score", folder, "--seed", 2027, "--trials", 20).stdout
    assert float(re.search(r"CompetitionScore (\S+)", printed)[1]) == pytest.approx(score, abs=1)
    job = job_for(tmp_path / "league", bundle.read_bot(folder), trials=20, steps=1000, step_ms=1)
    (side,) = work(job).sides
    assert verdicts(side) == {"ok"} and not any(each.late_steps for each in side.trials)
