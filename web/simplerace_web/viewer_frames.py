"""A game's script for the viewer, and animations of recorded trials."""

import json
from pathlib import Path

from simplerace_games import find_game
from simplerace_server.play.animation import Animation, Camera, Side
from simplerace_server.play.match import distinct_names
from simplerace_server.play.replay import RecordedTrial, Replay, notes_of, playback

SAMPLE_STEPS = 1000  # of the recording on the front page, which may play on the plain rules


def script_of(game_name: str) -> str:
    """What adds the game to the viewer's GAMES."""
    game = find_game(game_name)
    if game.script:
        return game.script.read_text("utf-8")
    ranges = [(name, each.low, each.high) for name, each in game.actions.items()]
    declared = json.dumps({"controls": game.controls, "ranges": ranges}, default=dict)
    shared = (Path(__file__).with_name("static") / "shapes.js").read_text("utf-8")
    return f'{shared}\nGAMES["{game.name}"] = gameOfShapes({declared});\n'


def animation_of(replay: Replay, trial: RecordedTrial) -> Animation:
    """Play a recorded trial into an animation."""
    game = find_game(replay.game)
    camera = Camera(game, game.rules(replay.rules))
    for batch in playback(replay, [trial]):
        camera.see(batch)
    names = distinct_names([seat.name for seat in trial.seats])  # a team may be named as a bot is
    sides = [
        Side(name, seat.verdict, seat.score) for name, seat in zip(names, trial.seats, strict=True)
    ]
    return camera.finish(sides, trial.trial) | {"notes": [notes_of(seat) for seat in trial.seats]}


def sample_animation(game_name: str) -> Animation:
    game = find_game(game_name)
    seats = [
        {"name": bot, "house": bot, "score": 0, "verdict": "ok"} for bot in game.words.front_bots
    ]
    trial = RecordedTrial.parse({"trial": 0, "seats": seats})
    rules = {"steps": min(game.rules({}).steps, SAMPLE_STEPS)}
    replay = Replay(
        game=game.name, rules_version=game.rules_version, rules=rules, seed=1, trials=[trial]
    )
    return animation_of(replay, trial) | {"ending": None}  # it loops, and its scores are not kept
