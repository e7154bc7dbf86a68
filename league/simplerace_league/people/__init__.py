"""Class lists, the names of teams, tokens, and who is asking."""
