"""Teams, entries, the schedule, the sandbox, the store and the standings."""
