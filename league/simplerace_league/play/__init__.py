"""Playing what is due: the coordinator, jobs, executors, connected teams and sparring."""
