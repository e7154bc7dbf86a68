import pytest

STEP = 0.05


async def first_frame(arena, **play):
    bot = await arena.join(clock="realtime", **play)
    frame = await bot.skip_to("frame")
    return bot, frame


def speed(frame):
    return frame["first_person"]["speed"]


async def test_a_trial_takes_50_seconds_though_every_timer_is_late(arena):
    arena.clock.timer_error = 0.004
    bot, frame = await first_frame(arena, step_ms=0.01, reserve_ms=0)
    await arena.clock.advance(STEP / 2)
    for step in range(1, 1000):
        await bot.answer(frame)
        await arena.clock.advance(STEP)
        frame = await bot.expect("frame")
        assert frame["step"] == step
    await bot.answer(frame)
    await arena.clock.advance(49.999 - arena.clock.now())
    assert not bot.far_end.ended.done()
    await arena.clock.advance(0.006)
    assert (await bot.skip_to("done"))["late_steps"] == 0


async def test_there_is_one_lane(arena):
    bot, _ = await first_frame(arena, lanes=9, trials=9)
    assert [(each["lanes"], each["clock"]) for each in bot.all("start")] == [(1, "realtime")]


async def test_an_action_holds_until_the_next(arena):
    bot, frame = await first_frame(arena, steps=4)
    await bot.act(frame, motor=1)
    await arena.clock.advance(4 * STEP + 0.01)
    assert (await bot.skip_to("done"))["late_steps"] == 3
    assert list(map(speed, bot.all("frame"))) == pytest.approx([0, 0.4, 0.792, 1.17616])


async def test_a_bot_at_a_60_ms_ping_drives_a_step_behind(arena):
    bot, frame = await first_frame(arena, steps=4)
    await arena.clock.advance(0.06)
    for _ in range(3):
        await bot.act(frame, motor=1)
        frame = await bot.expect("frame")
        await arena.clock.advance(STEP)
    assert (await bot.skip_to("done"))["late_steps"] == 4
    assert list(map(speed, bot.all("frame"))) == pytest.approx([0, 0, 0.4, 0.792])


async def test_an_older_reply_does_not_replace_a_newer_one(arena):
    bot, older = await first_frame(arena)
    await arena.clock.advance(0.06)
    await bot.act(await bot.expect("frame"), motor=1)
    await bot.act(older, motor=-1)
    await arena.clock.advance(STEP)
    assert speed(await bot.expect("frame")) == pytest.approx(0.4)


async def test_each_trial_starts_neutral_whatever_comes_for_the_last(arena):
    bot, frame = await first_frame(arena, steps=2, trials=2)
    await bot.act(frame, motor=1)
    await arena.clock.advance(2 * STEP + 0.01)
    await bot.act(await bot.expect("frame"), motor=1)
    await arena.clock.advance(2 * STEP)
    await bot.skip_to("done")
    assert list(map(speed, bot.all("frame"))) == pytest.approx([0, 0.4, 0, 0])


async def test_ten_unanswered_frames_stop_the_flow_until_an_answer(arena):
    bot, _ = await first_frame(arena)
    await arena.clock.advance(30 * STEP + 0.01)
    frames = [await bot.expect("frame") for _ in range(9)]
    await bot.act(frames[-1])
    await arena.clock.advance(STEP)
    frame = await bot.expect("frame")
    assert (frame["tick"], frame["step"]) == (11, 31)


async def test_ten_silent_seconds_are_a_timeout(arena):
    bot, _ = await first_frame(arena)
    await arena.clock.advance(10.04)
    assert not bot.far_end.ended.done()
    await arena.clock.advance(0.1)
    assert (await bot.error())["code"] == "timeout"


@pytest.mark.parametrize("answered", [True, False], ids=["after-the-reply", "before-the-reply"])
async def test_a_stall_of_the_host_is_caught_up_and_costs_no_step(arena, answered):
    bot, frame = await first_frame(arena, steps=30)
    if answered:
        await bot.act(frame)
    arena.clock.stall(1)
    await arena.clock.advance(0.01)
    if not answered:
        await bot.act(frame)
    for step in range(1, 30):
        frame = await bot.expect("frame")
        await arena.clock.advance(0.005)
        await bot.act(frame)
        await arena.clock.advance(max(0, (step + 1) * STEP - arena.clock.now()))
    assert (await bot.skip_to("done"))["late_steps"] == 0
    assert arena.clock.now() == pytest.approx(30 * STEP)


async def test_a_silent_opponent_does_not_slow_the_race(arena):
    bot = await arena.join("a", room="r", clock="realtime", steps=20)
    await arena.join("silent", room="r")
    await arena.clock.advance(0.01)
    for _ in range(20):
        await bot.answer(await bot.skip_to("frame"))
        await arena.clock.advance(STEP)
    assert (await bot.skip_to("done"))["late_steps"] == 0
