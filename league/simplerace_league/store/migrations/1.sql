-- Version 1 of league.sqlite. Times are Unix seconds.
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON

CREATE TABLE teams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    alias TEXT NOT NULL UNIQUE,      -- the public name
    token_hash TEXT UNIQUE,
    extension REAL,                  -- the team's own deadline
    chosen INTEGER REFERENCES entries,  -- the version that the teacher picked
    disqualified TEXT                -- the reason
);

CREATE TABLE students (
    team INTEGER NOT NULL REFERENCES teams,
    student_id TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL
);

CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    team INTEGER NOT NULL REFERENCES teams,
    version INTEGER NOT NULL,
    received REAL NOT NULL,
    kind TEXT NOT NULL,              -- code, builtin or connected
    content TEXT NOT NULL,           -- the hash of the files, or the bot's name
    size INTEGER NOT NULL,
    started INTEGER,                 -- whether it ever answered a frame; null until it is tried
    problem TEXT,                    -- why it did not
    UNIQUE (team, version)
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,              -- provisional, closing, pairing or heats
    entry INTEGER NOT NULL REFERENCES entries,
    rival INTEGER REFERENCES entries,
    seed TEXT NOT NULL,
    terms TEXT NOT NULL,             -- JSON: trials, rules and cap
    sittings INTEGER NOT NULL DEFAULT 0,  -- how often connected bots began to play it
    voided TEXT                      -- the reason; the results stay
);
CREATE UNIQUE INDEX one_run_counts ON runs (kind, entry, ifnull(rival, 0)) WHERE voided IS NULL;

-- A job's rows in the next three tables are written in one transaction.
CREATE TABLE jobs (
    run INTEGER NOT NULL REFERENCES runs,
    first INTEGER NOT NULL,
    count INTEGER NOT NULL,
    replay BLOB,                     -- null if no trial was played to its end
    UNIQUE (run, first)
);
CREATE INDEX jobs_without_replays ON jobs (run, first, count);

CREATE TABLE trials (
    run INTEGER NOT NULL REFERENCES runs,
    side INTEGER NOT NULL,           -- 0 for the run's entry, 1 for its rival
    trial INTEGER NOT NULL,
    score NUMERIC NOT NULL,
    late_steps INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    PRIMARY KEY (run, side, trial)
) WITHOUT ROWID;

CREATE TABLE logs (
    run INTEGER NOT NULL REFERENCES runs,
    side INTEGER NOT NULL,
    first INTEGER NOT NULL,
    ms_a_step REAL,
    problem TEXT,
    build_log TEXT NOT NULL,
    run_log TEXT NOT NULL,
    UNIQUE (run, side, first)
);

CREATE TABLE events (time REAL NOT NULL, team INTEGER REFERENCES teams, what TEXT NOT NULL);
