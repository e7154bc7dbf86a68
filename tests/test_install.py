"""Installing: the pins, the environment that `make` keeps, and the wheel with no extras."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from simplerace_protocol.extras import missing_extra
from tests.support import ROOT, SCRIPTS, needs, simplerace

SCORE = ["score", "gp", "--trials", "2", "--seed", "1", "--rule", "steps=300", "--json"]


def applying(requirements, system, machine, python):
    host = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    host["python_full_version"] = f"{python}.0"
    parsed = map(Requirement, requirements)
    return [each for each in parsed if not each.marker or each.marker.evaluate(host)]


def dependencies(*host):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = (project["dependencies"], *project["optional-dependencies"].values())
    wanted = applying([each for group in groups for each in group], *host)
    return [each for each in wanted if each.name != project["name"]]


@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("host", ["linux x86_64", "darwin x86_64", "darwin arm64", "win32 AMD64"])
def test_every_dependency_is_pinned_by_its_name_and_version_alone(host, python):
    pins = applying((ROOT / "constraints.txt").read_text().splitlines(), *host.split(), python)
    assert all(str(pin.specifier).startswith("==") for pin in pins)
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for wanted in dependencies(*host.split(), python):
        assert versions[wanted.name] in wanted.specifier, "run `make pins`"


@pytest.mark.parametrize(
    ("host", "admitted"),
    [
        ("darwin x86_64 3.13", [["0.62.1"]]),
        ("darwin x86_64 3.14", []),
        ("darwin arm64 3.14", [["0.62.1", "0.63.0"]]),
        ("linux x86_64 3.14", [["0.62.1", "0.63.0"]]),
    ],
)
def test_an_intel_mac_gets_only_a_numba_that_has_a_wheel(host, admitted):
    wanted = [each for each in dependencies(*host.split()) if each.name == "numba"]
    assert [list(each.specifier.filter(["0.62.1", "0.63.0"])) for each in wanted] == admitted


def test_the_advice_for_a_missing_extra_compiles_nothing_that_has_a_wheel():
    assert "--prefer-binary" in missing_extra("fast", "it cannot run").remedy


@pytest.mark.parametrize("guide", ["student", "researcher"])
def test_a_guide_activates_in_a_way_that_windows_allows(guide):
    text = (ROOT / f"docs/guides/{guide}.md").read_text()
    assert "Command Prompt" in text
    assert r".venv\Scripts\activate.bat" in text


def python_that_claims(version, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    code = f"import sys; sys.version_info = {version}; exec(sys.argv[2])"
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{code}" "$@"\n')
    path.chmod(0o755)
    return path


def make(folder, *arguments):
    needs("make")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(ROOT / name, folder)
    return subprocess.run(["make", *arguments], cwd=folder, capture_output=True, text=True)


def test_make_refuses_an_old_python_before_it_makes_an_environment(tmp_path):
    refused = make(tmp_path, "run", f"PYTHON={python_that_claims((3, 10), tmp_path / 'old')}")
    assert refused.returncode and "needs Python 3.11" in refused.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize(("version", "is_kept"), [((3, 10), False), ((3, 11), True)])
def test_make_keeps_only_an_environment_that_is_new_enough(tmp_path, version, is_kept):
    python_that_claims(version, tmp_path / ".venv/bin/python")
    (tmp_path / ".venv/.run").touch()
    planned = make(tmp_path, "--dry-run", "run").stdout
    assert "simplerace-server" in planned
    assert ("venv --clear" not in planned) == ("pip install" not in planned) == is_kept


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
    for template in ROOT.glob("clients/*/*/*.in"):
        assert (carried / template.relative_to(ROOT / "clients")).exists()
    assert (carried.with_name("simplerace_manual") / "docs/tutorial.md").exists()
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
