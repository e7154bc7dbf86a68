"""`simplerace league`. Most of its commands are made from the operations."""

HELP = "Run a competition or a class, from entries to marks."
