"""Connections, rooms, clocks, the match loop, replays and launching bots."""
