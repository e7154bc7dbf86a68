"""Whatever release 1.0.0 made public is still there. Things may be added, but not required."""

import pytest

from tests.surface import PARTS, STORED


def released(part):
    text = (STORED / "surface.txt").read_text()
    return set(text.split(f"[{part.__name__}]\n")[1].partition("\n\n")[0].splitlines())


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_is_kept(part):
    before, today = released(part), set(part())
    gone = [line for line in before - today if ": requires " not in line]
    assert before and sorted(gone) == []
    owners = {line.partition(": ")[0] for line in before}
    newly_required = [line for line in today - before if line.partition(": requires ")[0] in owners]
    assert sorted(newly_required) == []
