"""The planning rover, after a team's report on the 2008 contest."""
