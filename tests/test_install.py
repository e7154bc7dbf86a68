"""The wheel, installed with no extras outside the checkout."""

import json
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, SCRIPTS, simplerace

SCORE = ["score", "gp", "--trials", "2", "--seed", "1", "--rule", "steps=300", "--json"]


def test_every_dependency_is_pinned_by_its_name_and_version_alone():
    pins = [*map(Requirement, (ROOT / "constraints.txt").read_text().splitlines())]
    assert all(str(pin.specifier).startswith("==") for pin in pins)
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                assert versions[wanted.name] in wanted.specifier, "run `make pins`"


@pytest.mark.slow
def test_a_wheel_with_no_extras_serves_and_scores(tmp_path, server):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    uv, scripts = SCRIPTS / "uv", tmp_path / "venv" / SCRIPTS.name
    run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
    run(uv, "venv", "--python", sys.executable, "venv")
    run(uv, "pip", "install", "--python", scripts / "python", *tmp_path.glob("*.whl"))
    assert "numpy" not in run(uv, "pip", "list", "--python", scripts / "python")

    compiled = json.loads(simplerace(*SCORE, "--server", server.address).stdout)
    assert json.loads(run(scripts / "simplerace", *SCORE)) == compiled
    for language in ("python", "java", "c", "rust", "go"):
        run(scripts / "simplerace", "new", language, language)
    carried = next(tmp_path.glob("venv/**/site-packages/simplerace_kits"))
    for template in ROOT.glob("clients/*/template/*"):
        assert (carried / template.relative_to(ROOT / "clients")).exists()
    assert (tmp_path / "java/simplerace/Sensors.java").exists()
    assert (tmp_path / "c/simplerace.h").exists()
    assert json.loads(run(scripts / "simplerace", "race", "python", "--json"))["mean"] > 0
    run(scripts / "simplerace", "race", "gp", "--replay", "race.replay")
    command = [scripts / "simplerace", "replay", "race.replay", "--html", "race.html"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "pip install aiohttp jinja2" in refused.stderr
    command = [scripts / "simplerace-server", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as installed:
        try:
            address = installed.stdout.readline().split()[-1]
            assert json.loads(run(scripts / "simplerace", *SCORE, "--server", address)) == compiled
        finally:
            installed.terminate()
            installed.communicate()
    assert installed.returncode == 0
