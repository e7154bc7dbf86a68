"""A bot's notes in the one-file viewer."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from simplerace._notebook import in_frame
from simplerace_games import GAMES
from simplerace_server.play.replay import RecordedTrial, Replay
from simplerace_web.render import replay_file
from simplerace_web.viewer_frames import animation_of
from tests.web.browsing import MARKUP, step_of, wait_for_a_step_after

# The middle of the pixels that are tinted by a colour which no game uses, or null.
MIDDLE_OF_MAGENTA = """async () => {
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const canvas = document.querySelector("canvas"), { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    let [x, y, count] = [0, 0, 0];
    for (let at = 0; at < data.length / 4; at++) {
        const [red, green, blue] = data.subarray(4 * at, 4 * at + 3);
        if (red > 180 && green < 80 && blue > 180) {
            [x, y, count] = [x + (at % width), y + Math.floor(at / width), count + 1];
        }
    }
    return count ? [x / count, y / count] : null;
}"""


def animation(notes, game="simplerace", steps=300):
    house = GAMES[game].sample_bots[0]
    seats = [{"name": f"bot{n}", "house": house, "score": 0, "verdict": "ok"} for n in (0, 1)]
    trial = RecordedTrial.parse({"trial": 0, "seats": seats[: GAMES[game].seats]})
    version = GAMES[game].rules_version
    replay = Replay(
        game=game, rules_version=version, rules={"steps": steps}, seed=1, trials=[trial]
    )
    return animation_of(replay, trial) | {"notes": notes}


@pytest.fixture
def view(new_page, tmp_path):
    def open_page(shown, link="#step=0"):
        (tmp_path / "r.html").write_text(replay_file("Replay", [shown]), "utf-8")
        return new_page((tmp_path / "r.html").as_uri() + link)

    return open_page


def test_only_a_page_with_an_address_offers_a_link(view):
    page = view(shown := animation([]))
    expect(page.get_by_text("Link to this moment")).to_be_visible()
    page.set_content(in_frame("Replay", lambda: replay_file("Replay", [shown])))
    frame = page.frame_locator("iframe")
    expect(frame.locator("output[name=moment]")).not_to_be_empty()
    expect(frame.get_by_text("Link to this moment")).to_be_hidden()


def go_to(page, step):
    page.get_by_role("button", name=f"Step {step}", exact=True).first.click()


@pytest.mark.parametrize(
    ("game", "seat", "sensor", "radius"),
    [
        ("simplerace", 1, "", 6),
        ("hockey", 0, "puck_", 0.02),
        ("hockey", 1, "puck_", 0.02),
        ("rover", 0, "", 3),
        ("circuit", 0, "", 2),
    ],
)
def test_a_shape_lies_on_what_the_bot_senses(view, game, seat, sensor, radius):
    page = view(animation([], game, 60), "#step=40")
    # Where the game's own script puts that car, rover or puck.
    x, y, pixel = page.evaluate(
        """([seat, sensor]) => {
            const [own, first] = [seat, sensor ? 0 : seat].map((n) => viewer.at(40).seats[n]);
            const context = viewer.canvas.getContext("2d"), set = context.setTransform;
            let field;
            context.setTransform = (...all) => {
                field ??= new DOMMatrix(all);
                set.apply(context, all);
            };
            viewer.redraw();
            return new Promise((done) => viewer.onDraw = () => {
                const at = field.transformPoint({ x: first[`${sensor}x`], y: first[`${sensor}y`] });
                done([own[`${sensor}x`], own[`${sensor}y`], [at.x, at.y]]);
            });
        }""",
        [seat, sensor],
    )
    notes = [*[[]] * seat, [[40, "circle", x, y, radius, "#ff00ff"]]]
    page = view(animation(notes, game, 60), "#step=40")
    assert page.evaluate(MIDDLE_OF_MAGENTA) == pytest.approx(pixel, abs=2)
    page.get_by_label("Drawings").uncheck()
    assert page.evaluate(MIDDLE_OF_MAGENTA) is None
    page.get_by_label("Drawings").check()
    page.get_by_label("One step forward").click()
    assert page.evaluate(MIDDLE_OF_MAGENTA) is None


def test_a_game_without_a_script_shows_shapes_in_the_coordinates_of_its_own(view, monkeypatch):
    plain = replace(GAMES["simplerace"], script=None)
    monkeypatch.setattr("simplerace_web.viewer_frames.find_game", lambda _: plain)
    shown = animation([[[0, "circle", 200, 200, 9, "#ff00ff"]]], steps=20)
    assert shown["frames"]["pictures"][0]["bounds"] == (0, 0, 400, 400)
    page = view(shown)
    found = page.evaluate(MIDDLE_OF_MAGENTA)
    middle = page.evaluate("[viewer.canvas.width / 2, viewer.canvas.height / 2]")
    assert found == pytest.approx(middle, abs=2)


def test_a_step_is_found_by_its_note_even_between_two_frames(view):
    notes = [[step, "note", f"all is well {step}"] for step in range(4500)]
    notes += [[step, "plot", MARKUP, step / 2] for step in range(4500)]
    notes += [[4000, "note", f"Lost it {MARKUP}"], [4000, "circle", 99, 99, 9, "#ff00ff"]]
    notes += [[4002, "circle", 99, 99, 9, "ink"]]
    page = view(animation([notes], steps=4500))
    page.get_by_role("button", name="Later").click()
    expect(page.locator("#notes .pages span")).to_have_text("201 to 400 of 4,501")
    page.get_by_label("Search the notes").press_sequentially("lost it")
    expect(page.locator("#notes samp")).to_have_text([f"Lost it {MARKUP}"])
    go_to(page, 4000)
    expect(page.locator(".screen")).to_have_attribute("data-step", "4002")
    expect(page.locator(".curves li div > *")).to_have_text([MARKUP, "2000"])
    assert page.evaluate(MIDDLE_OF_MAGENTA)
    page.get_by_label("Search the notes").fill("")
    page.get_by_label("One step forward").click()
    marked = page.locator("#notes [aria-current] button")
    expect(marked).to_have_text(["Step 4003", "Step 4004", "Step 4005"])


def test_a_slow_click_is_not_lost_while_the_trial_plays(view):
    page = view(animation([[[step, "note", "x"] for step in range(2000)]], steps=2000), "")
    page.get_by_label("Speed").select_option("8")
    wait_for_a_step_after(page, 40)
    page.locator("#notes ol").hover()
    aimed_at = page.locator("#notes li:hover").get_attribute("data-step")
    wait_for_a_step_after(page, step_of(page) + 40)
    page.mouse.down()
    page.wait_for_timeout(300)
    page.mouse.up()
    expect(page.locator(".screen")).to_have_attribute("data-step", aimed_at)


def test_two_runs_share_the_list_and_the_curves_on_a_phone(view):
    def run(value):
        plots = [[0, "plot", f"curve {n}", value] for n in range(8)]
        return animation([[[0, "note", "w" * 1000], *plots]], steps=20)

    page = view(run(1e308) | {"other": run(-1e308), "labels": ["old", "new"]})
    page.set_viewport_size({"width": 340, "height": 700})
    expect(page.locator("#notes samp b")).to_have_text(["bot0 in old:", "bot0 in new:"])
    expect(page.locator(".curves span")).to_have_text([f"curve {n}" for n in range(6)])
    page.get_by_label("Search the notes").fill("curve 7")
    expect(page.locator(".curves li:first-child div > *")).to_have_text(
        ["curve 7", "1e+308", "-1e+308"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_replay_without_notes_has_none_of_their_parts(view):
    page = view(animation([[], []], steps=20), "")
    wait_for_a_step_after(page, 0)
    for part in ("#notes", ".curves", "[name=drawings]"):
        expect(page.locator(part)).to_be_hidden()
