"""Launching bots and playing them, for `score`, `race`, `compare` and `explain`."""
