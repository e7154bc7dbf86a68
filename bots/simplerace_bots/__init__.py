"""Learners, and the policies that they train. All but `weights` need the `fast` extra."""
