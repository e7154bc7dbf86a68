"""The learners of simplerace: the samples of 2007, its entries, and our champion."""

from simplerace_bots.evolution import PARENTS, competition_fitness, truncation
from simplerace_bots.method import Stage
from simplerace_bots.race import (
    champion,
    critic,
    ctrnn,
    force_field,
    fuzzy_mlp,
    fuzzy_planner,
    hybrid,
    incremental,
    modular,
    neat,
    networks,
    temporal,
    trees,
)
from simplerace_bots.race.driving import race_method, sample_strategy

METHODS = {
    "perceptron": sample_strategy(networks.PERCEPTRON),
    "mlp": sample_strategy(networks.MLP),
    "recurrent": sample_strategy(networks.RECURRENT),
    "trees": race_method(
        trees.TREES,
        lambda random: trees.random_trees(random, PARENTS),
        [Stage(100, truncation(competition_fitness(trees.TREES), trees.mutate_trees))],
    ),
    "value-perceptron": sample_strategy(networks.VALUE_PERCEPTRON),
    "value-mlp": sample_strategy(networks.VALUE_MLP),
    "td": temporal.TD,
    "sarsa": temporal.SARSA,
    "neat": neat.METHOD,
    "modular": modular.METHOD,
    "incremental": incremental.METHOD,
    "ctrnn": ctrnn.METHOD,
    "fuzzy-mlp": fuzzy_mlp.METHOD,
    "critic": critic.METHOD,
    "force-field": force_field.METHOD,
    "hybrid": hybrid.METHOD,
    "fuzzy-planner": fuzzy_planner.METHOD,
    "champion": champion.METHOD,
}
