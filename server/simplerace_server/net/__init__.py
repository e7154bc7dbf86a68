"""Listening for bots: the server, its rooms and its limits."""
