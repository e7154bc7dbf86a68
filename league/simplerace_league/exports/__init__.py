"""What leaves a league as files: the public export, the gradebook and the sources."""
