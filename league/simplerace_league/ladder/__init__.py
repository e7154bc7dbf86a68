"""The ladder: matches between the teams, and their ratings."""
