"""Learners, and the policies that they train. Most modules need the `fast` extra."""
