"""Circuit racing by range finders, with the sensors and actions of the SCR championship."""

from pathlib import Path
from typing import Any

from simplerace_games.circuit import race
from simplerace_games.circuit.batch import CircuitBatch
from simplerace_games.circuit.car import RATE
from simplerace_games.circuit.house import HOUSE_BOTS
from simplerace_games.circuit.learning import LEARNING
from simplerace_games.circuit.rows import Action, Rules, Sensors
from simplerace_games.circuit.starter import STARTER
from simplerace_games.circuit.torcs import from_torcs
from simplerace_games.circuit.tracks import TRACKS, public_track
from simplerace_games.circuit.words import WORDS
from simplerace_games.game import Game, Maps, OlderProtocol

__all__ = ["GAME", "Action", "Rules", "Sensors"]


def _read(name_or_text: str) -> dict[str, Any]:
    public_track(name_or_text)
    return {}


GAME = Game(
    name="circuit",
    words=WORDS,
    learning=LEARNING,
    script=Path(__file__).with_name("viewer.js"),
    python_starter=Path(__file__).parent / "python_starter/bot.py",
    rules_version=1,
    steps_per_second=RATE,
    seats=10,
    higher_wins=True,
    worst_score=lambda rules: 0,
    sensor_type=Sensors,
    action_type=Action,
    rules_type=Rules,
    house_bots=HOUSE_BOTS,
    conditions={"solo": None},
    standard_trials=2,
    older_protocol=OlderProtocol(
        "SCR, over UDP", "simplerace_bots.gateways.circuit", 3001, is_udp=True
    ),
    batch=CircuitBatch,
    kernels=[race.move_seat, race.touch, race.sense_seat],
    maps=Maps(list(TRACKS), _read, public_track, from_torcs),
    starter=STARTER,
    bots_module="simplerace_bots.circuit",
    shipped_bots={
        "differential": "A network from differential evolution, which drives by range finders.",
        "q-iterative": "A racing line, with a throttle learned segment by segment. For speedway.",
        "q-traditional": "The same, learned over whole episodes.",
    },
)
