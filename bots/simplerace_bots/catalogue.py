"""The built-in bots beyond the house bots. Reading this list needs no extra."""

from pathlib import Path

SHIPPED = {
    "simplerace": {
        "neat": "One NEAT network. After Matt Simmerson.",
        "modular": "One network picks the waypoint, another drives. After Pete Burrow.",
        "incremental": "NEAT, taught track by track. After Aravind Gowrisankar.",
        "ctrnn": "Three continuous-time recurrent networks. After Thomas Haferlach.",
        "fuzzy-mlp": "An MLP over four fuzzy systems. After Philip Hingston's class.",
        "critic": "A learned time to the waypoint. After Itamar Elhanany and Shay Berant.",
        "force-field": "Follows the field of three charges. After Chin Hiong Tan.",
        "hybrid": "Two networks, rules and simulation. After Tomoharu Nakashima.",
        "fuzzy-planner": "Fuzzy rules and a plan. After Ho Duc Thang and Jonathan Garibaldi.",
        "champion": "A short search over learned values. The strongest.",
    },
    "hockey": {
        "elman": "A recurrent network, evolved solo. After Alan Blair and Elizabeth Sklar.",
        "linear-mirrored": "A network with no hidden units, evolved solo. After the same paper.",
    },
    "circuit": {
        "differential": "A network from differential evolution, which drives by range finders.",
        "q-iterative": "A racing line, with a throttle learned segment by segment. For speedway.",
        "q-traditional": "The same, learned over whole episodes.",
    },
    "rover": {"planner": "Estimates its own handling, and searches two stages of controls."},
}


def shipped_path(name: str) -> Path:
    return Path(__file__).with_name("shipped") / f"{name}.json"
