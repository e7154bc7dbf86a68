import json
from math import pi

import pytest

from simplerace_games.circuit import GAME
from simplerace_games.circuit.tracks import public_track
from simplerace_protocol.errors import UserError
from simplerace_server.play.maps import read_map
from tests.support import refused

ENTITY = '<!ENTITY surfaces SYSTEM "surfaces.xml">'


def number(name, value, unit=None):
    return f'<attnum name="{name}" val="{value}" ' + (f'unit="{unit}"/>' if unit else "/>")


def segment(kind, *numbers):
    side = f'<section name="Left Side">{number("width", 3)}</section>'
    return f'<section name="s"><attstr name="type" val="{kind}"/>{side}{"".join(numbers)}</section>'


def straight(length=200, unit="m"):
    return segment("str", number("lg", length, unit))


def bend(radius=50, *more, kind="lft"):
    return segment(kind, number("arc", 180, "deg"), number("radius", radius, "m"), *more)


def track(*segments, doctype=ENTITY):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE params SYSTEM "params.dtd" [{doctype}]>
<params><section name="Surfaces">&surfaces;</section>
<section name="Main Track">{number("width", 12, "m")}
<section name="Track Segments">{"".join(segments or [straight(), bend()] * 2)}</section>
</section></params>"""


@pytest.fixture
def read(tmp_path):
    def read(xml):
        (tmp_path / "track.xml").write_text(xml, encoding="utf-8")
        return read_map(GAME, "track.xml", tmp_path)

    return read


def test_a_track_becomes_an_ordinary_map_and_no_other_file_is_read(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("surfaces.xml", "params.dtd"):
        (tmp_path / name).write_text("<<< not XML")
    oval = {"width": 12, "segments": [{"straight": 200}, {"left": 180, "radius": 50}] * 2}
    assert json.loads(read(track())) == oval
    assert json.loads(read("\ufeff" + track().replace("Track Segments", "segments"))) == oval


def test_feet_and_radians(read):
    half = straight(1000, "ft"), segment("rgt", number("arc", pi), number("radius", 50))
    segments = json.loads(read(track(*half * 2)))["segments"]
    assert segments == [{"straight": 304.8}, {"right": 180, "radius": 50}] * 2


@pytest.mark.parametrize("steps", [number("profil steps", 3), number("profil steps length", 60)])
def test_a_spiral_is_equally_long_arcs(read, steps):
    text = read(track(*[straight(), bend(30, number("end radius", 60), steps)] * 2))
    arcs = json.loads(text)["segments"][1:4]
    assert [(arc["left"], arc["radius"]) for arc in arcs] == [
        pytest.approx((180 * share / 13, radius)) for share, radius in [(6, 30), (4, 45), (3, 60)]
    ]


def test_a_small_gap_is_closed(read):
    sections = public_track(read(track(straight(203), bend(), straight(), bend(51))))["sections"]
    assert sections[-1][3] == pytest.approx(403 + 101 * pi, abs=0.5)


def test_a_hairpin_is_widened(read):
    segments = json.loads(read(track(*[straight(), bend(10)] * 2)))["segments"]
    assert segments[1] == {"left": 180, "radius": 13.01}


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (track(straight(250), bend(), straight(), bend()), "ends 50.0 m and 0.0° from its start"),
        (track(straight("12,5")), "lg was '12,5'"),
        (track(straight("nan")), "lg was 'nan'"),
        (track(straight(1, "yd")), "lg has the unit 'yd'"),
        (track(segment("str")), "lg is missing"),
        (track(bend(kind="left")), "has the type 'left'"),
        (track(bend(0)), "a radius of 0"),
        (track(bend(9, number("end radius", 8), number("profil steps", 1e6))), "over 5000 pieces"),
        (track(doctype='<!ENTITY surfaces "text">'), "'surfaces' is not expanded"),
        (track(doctype='<!ATTLIST section a CDATA "text">'), "has an ATTLIST"),
        (track().replace("UTF-8", "nonsense"), "cannot be read"),
        (track()[:-3], "cannot be read (unclosed token: line 6"),
        ("<params/>", "no section 'Main Track'"),
        ("<a>" * 40, "over 30 levels deep"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_track_is_refused_with_its_cause(xml, cause):
    with refused("bad_map") as caught:
        GAME.maps.from_xml(xml.encode())
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("xml", "cause"),
    [("<a/>" + " " * 2**21, "over 2 MiB"), ("\n", "the file is empty")],
    ids=["large", "empty"],
)
def test_a_file_of_a_wrong_size_is_refused(read, xml, cause):
    with pytest.raises(UserError, match=cause):
        read(xml)
