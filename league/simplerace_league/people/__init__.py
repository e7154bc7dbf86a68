"""People: students, staff, teams, class lists, credentials and erasure."""
