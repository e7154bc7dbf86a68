"""Bots that read and print lines. We hold the other end of their pipes, and translate there."""
