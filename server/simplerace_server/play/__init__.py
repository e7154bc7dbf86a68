"""The match loop, its players and clocks, scoring, replays and explanations."""
