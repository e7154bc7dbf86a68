"""The search for copies."""
