"""The two commands: parse, wire together, print."""
