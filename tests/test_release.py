"""What a release showed to programs is still there. Things may be added, but not required."""

import pytest

from tests.surface import PARTS, STORED

# Each deliberate change has an upgrade step in the changelog.
SCALED_BY_DEFAULT = {
    f"simplerace.envs.{name}: version is 1 by default"
    for name in ("RaceEnv", "RaceVectorEnv", "RaceParallelEnv")
}


def released(release, part):
    text = (STORED.with_name(release) / "surface.txt").read_text()
    return set(text.split(f"[{part.__name__}]\n")[1].partition("\n\n")[0].splitlines())


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_is_kept(part):
    today = set(part())
    for release in ("v1", "v1.1", "v2"):
        assert_kept(released(release, part) - SCALED_BY_DEFAULT, today)


def assert_kept(before, today):
    gone = [line for line in before - today if ": requires " not in line]
    assert before and sorted(gone) == []
    owners = {line.partition(": ")[0] for line in before}
    newly_required = [line for line in today - before if line.partition(": requires ")[0] in owners]
    assert sorted(newly_required) == []
