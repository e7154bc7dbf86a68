-- Students and staff are people. Other rows refer to a person's id, which is never given out again.
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    role TEXT NOT NULL,              -- student, assistant or organiser
    student_id TEXT NOT NULL DEFAULT '',
    name TEXT NOT NULL,
    email TEXT NOT NULL DEFAULT '',
    has_left INTEGER NOT NULL DEFAULT 0  -- dropped from the class list, or taken off the staff
);
INSERT INTO people SELECT id, 'student', student_id, name, email, 0 FROM students;
INSERT INTO people SELECT student, 'student', student_id, name, email, 1 FROM former_students
WHERE student NOT IN (SELECT id FROM students)
AND rowid IN (SELECT max(rowid) FROM former_students GROUP BY student);
INSERT INTO people (role, name) SELECT role, name FROM staff ORDER BY name;

-- Details that were corrected. Team names, code and reasons may still hold them, so erasing needs them.
CREATE TABLE former_details (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    student_id TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL
);
INSERT INTO former_details SELECT student, student_id, name, email FROM former_students
EXCEPT SELECT id, student_id, name, email FROM people;
CREATE TRIGGER person_corrected AFTER UPDATE ON people
WHEN (OLD.student_id, OLD.name, OLD.email) != (NEW.student_id, NEW.name, NEW.email) BEGIN
    INSERT INTO former_details VALUES (OLD.id, OLD.student_id, OLD.name, OLD.email);
END;

-- Each membership begins when the one before it ends. The first reaches back to the start.
DROP TRIGGER student_leaving;
ALTER TABLE memberships RENAME TO old_memberships;
CREATE TABLE memberships (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    team INTEGER NOT NULL REFERENCES teams,
    until REAL                       -- null while it lasts
);
-- A team that was removed gave no marks. Erasing still needs to know who was in it.
INSERT INTO memberships SELECT student, team, iif(removed IS NULL, until, 0)
FROM old_memberships JOIN teams ON id = team ORDER BY old_memberships.rowid;
INSERT INTO memberships SELECT id, team, NULL FROM students;
INSERT INTO memberships SELECT student, team, 0 FROM former_students
WHERE student NOT IN (SELECT id FROM students) GROUP BY student, team ORDER BY max(rowid);
DROP TABLE old_memberships;
CREATE INDEX memberships_of_person ON memberships (person);
CREATE INDEX memberships_of_team ON memberships (team);

-- Members whom a team named at its sign-up, and who were in the league already.
CREATE TABLE left_out_members (
    team INTEGER NOT NULL REFERENCES teams,
    student_id TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL
);

CREATE TABLE credentials (
    hash TEXT PRIMARY KEY,
    kind TEXT NOT NULL,              -- token, platform, session, stage, setup or sent_setup
    person INTEGER REFERENCES people ON DELETE CASCADE,
    team INTEGER REFERENCES teams,   -- for a team's shared token
    issued_by INTEGER REFERENCES people,  -- who was shown it, and so knows it
    parent TEXT REFERENCES credentials ON DELETE CASCADE,  -- the token that began a session
    expires REAL
);
CREATE INDEX credentials_of_person ON credentials (person);
CREATE INDEX credentials_of_team ON credentials (team);
CREATE INDEX sessions ON credentials (parent);
INSERT INTO credentials (hash, kind, team)
SELECT token_hash, 'token', id FROM teams WHERE token_hash IS NOT NULL;
INSERT INTO credentials (hash, kind, person) SELECT token_hash, 'token', student FROM student_tokens;
INSERT INTO credentials (hash, kind, person)
SELECT token_hash, 'token', id FROM staff JOIN people USING (role, name);
INSERT INTO credentials (hash, kind)
SELECT trim(value, '"'), iif(key = 'stage_token_hash', 'stage', 'setup') FROM metadata
WHERE key IN ('stage_token_hash', 'setup_key_hash') AND value != 'null';
DELETE FROM metadata WHERE key IN ('stage_token_hash', 'setup_key_hash');
INSERT INTO metadata VALUES ('id', '"' || lower(hex(randomblob(16))) || '"');

-- Rows are only added. A later row replaces an earlier one of its kind.
ALTER TABLE decisions RENAME TO old_decisions;
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team INTEGER REFERENCES teams,
    student INTEGER REFERENCES people ON DELETE CASCADE,
    kind TEXT NOT NULL,              -- extension, choice, pick, late, override or acceptance
    milestone TEXT NOT NULL,         -- its key; empty for the competition
    value NUMERIC,                   -- a time, an entry's id or points; null undoes the decision
    time REAL NOT NULL,
    reason TEXT NOT NULL,
    role TEXT NOT NULL DEFAULT 'organiser',  -- of who decided
    person INTEGER REFERENCES people ON DELETE SET NULL
);
INSERT INTO decisions SELECT *, iif(kind = 'pick', 'team', 'organiser'), NULL FROM old_decisions;
DROP TABLE old_decisions;
CREATE INDEX decisions_of_team ON decisions (team);
CREATE INDEX decisions_of_student ON decisions (student);
INSERT INTO decisions (team, kind, milestone, value, time, reason)
SELECT id, 'extension', '', extension, 0, '' FROM teams WHERE extension IS NOT NULL;
-- A merge could leave the chosen version at odds with the latest decision.
INSERT INTO decisions (team, kind, milestone, value, time, reason)
SELECT team, kind, milestone, chosen, time, '' FROM decisions JOIN teams ON teams.id = team
WHERE value IS NOT chosen AND decisions.id IN
    (SELECT max(id) FROM decisions WHERE kind = 'choice' AND milestone = '' GROUP BY team);

-- SQLite cannot drop a column that is unique, so the table is made again.
CREATE TABLE old_teams AS SELECT * FROM teams;
DROP TABLE teams;
CREATE TABLE teams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    alias TEXT NOT NULL UNIQUE,      -- the public name
    disqualified TEXT,               -- the reason
    removed TEXT,                    -- the name that it had, once it is removed or merged
    landmark TEXT UNIQUE,            -- the name of a built-in bot, whose team no list shows
    benchmark INTEGER NOT NULL DEFAULT 0,
    awaits_approval INTEGER NOT NULL DEFAULT 0
);
INSERT INTO teams
SELECT id, name, alias, disqualified, removed, landmark, benchmark, awaits_approval FROM old_teams;
DROP TABLE old_teams;
DROP TABLE student_tokens;
DROP TABLE former_students;
DROP TABLE students;
DROP TABLE staff;

-- A merge moves versions to another team. For what was due before, they stay where they were.
CREATE TABLE moved_versions (
    entry INTEGER NOT NULL REFERENCES entries,
    from_team INTEGER NOT NULL REFERENCES teams,
    into_team INTEGER NOT NULL REFERENCES teams,
    time REAL NOT NULL
);

-- The latest row of a student, or of a team that has none, is the mark that stands.
CREATE TABLE released_marks (
    id INTEGER PRIMARY KEY,
    milestone TEXT NOT NULL,
    student INTEGER REFERENCES people ON DELETE CASCADE,
    team INTEGER REFERENCES teams,
    time REAL NOT NULL,
    mark TEXT NOT NULL               -- JSON, with no names in it
);
CREATE INDEX released_marks_of_student ON released_marks (student);
CREATE INDEX released_marks_of_team ON released_marks (team);

-- The latest search for copies among the versions that a milestone marks. Both are JSON.
CREATE TABLE comparisons (milestone TEXT PRIMARY KEY, entries TEXT NOT NULL, pairs TEXT NOT NULL);
-- The trained built-in bot that it drives like, or empty. It is null until that is known.
ALTER TABLE entries ADD COLUMN drives_like TEXT;
-- Staff handed it in, or the league took built-in bots from teams at that time.
ALTER TABLE entries ADD COLUMN any_bot INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN voided_at REAL;

-- What people typed is kept apart from the rest, so that erasing knows where to look.
CREATE TABLE history (
    time REAL NOT NULL,
    action TEXT NOT NULL,
    role TEXT NOT NULL,              -- of who did it
    person INTEGER REFERENCES people ON DELETE SET NULL,  -- who did it
    team INTEGER REFERENCES teams,
    about INTEGER REFERENCES people ON DELETE SET NULL,
    name TEXT NOT NULL,              -- of a team, at that time
    new_name TEXT NOT NULL,
    reason TEXT NOT NULL,
    details TEXT NOT NULL            -- JSON, with nothing personal in it
);
CREATE INDEX history_of_team ON history (team);

CREATE VIEW changed_student (person) AS SELECT NULL;
CREATE TRIGGER team_of_student INSTEAD OF INSERT ON changed_student BEGIN
    INSERT INTO changed SELECT DISTINCT team FROM memberships WHERE person = NEW.person;
END;
CREATE TRIGGER team_added AFTER INSERT ON teams BEGIN INSERT INTO changed VALUES (NEW.id); END;
CREATE TRIGGER team_changed AFTER UPDATE ON teams BEGIN INSERT INTO changed VALUES (NEW.id); END;
CREATE TRIGGER moved_version_changed AFTER UPDATE ON entries BEGIN
    INSERT INTO changed SELECT from_team FROM moved_versions WHERE entry = NEW.id;
END;
CREATE TRIGGER membership_added AFTER INSERT ON memberships BEGIN
    INSERT INTO changed VALUES (NEW.team);
END;
CREATE TRIGGER membership_ended AFTER UPDATE ON memberships BEGIN
    INSERT INTO changed VALUES (NEW.team);
END;
CREATE TRIGGER membership_erased AFTER DELETE ON memberships BEGIN
    INSERT INTO changed VALUES (OLD.team);
END;
CREATE TRIGGER token_added AFTER INSERT ON credentials WHEN NEW.team BEGIN
    INSERT INTO changed VALUES (NEW.team);
END;
CREATE TRIGGER token_ended AFTER DELETE ON credentials WHEN OLD.team BEGIN
    INSERT INTO changed VALUES (OLD.team);
END;
CREATE TRIGGER decision_added AFTER INSERT ON decisions BEGIN
    INSERT INTO changed SELECT NEW.team WHERE NEW.team;
    INSERT INTO changed_student VALUES (NEW.student);
END;
CREATE TRIGGER decision_erased AFTER UPDATE ON decisions BEGIN
    INSERT INTO changed SELECT NEW.team WHERE NEW.team;
    INSERT INTO changed_student VALUES (NEW.student);
END;
CREATE TRIGGER mark_released AFTER INSERT ON released_marks BEGIN
    INSERT INTO changed SELECT NEW.team WHERE NEW.team;
    INSERT INTO changed_student VALUES (NEW.student);
END;

-- Marks depend on league.toml too, so they are converted once that has been read.
INSERT INTO metadata SELECT 'has_marks_of_version_3', 'true' WHERE EXISTS (SELECT * FROM teams);

-- A finished run's score or its match's result, as JSON, so that no table needs its trials.
ALTER TABLE runs ADD COLUMN summary TEXT;
-- Summaries depend on the game, so they are filled in once league.toml has been read.
INSERT INTO metadata SELECT 'lacks_summaries', 'true' WHERE EXISTS (SELECT * FROM jobs);
ALTER TABLE runs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;  -- of its replays and logs, unpruned
UPDATE runs SET bytes = (SELECT total(length(replay)) FROM jobs WHERE run = id)
    + (SELECT total(length(CAST(build_log || run_log AS BLOB))) FROM logs WHERE run = id);
-- A pruned ladder match can never count again. Most runs of a term are such.
CREATE INDEX runs_that_can_count ON runs (entry) WHERE NOT (kind = 'ladder' AND pruned);
CREATE INDEX history_by_action ON history (action, team);

-- The team's own note on a version, such as a commit.
ALTER TABLE entries ADD COLUMN label TEXT NOT NULL DEFAULT '';

-- What a bot noted in a trial. It is kept apart from the replay, which others may get.
CREATE TABLE notes (
    run INTEGER NOT NULL REFERENCES runs,
    side INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries,  -- of that side
    data BLOB NOT NULL,              -- compressed, as in a replay's seat
    UNIQUE (run, side, trial)
);
CREATE INDEX notes_of_entry ON notes (entry);

-- How the platform of the league's course knows a person: the `sub` of LTI.
ALTER TABLE people ADD COLUMN platform_id TEXT;
CREATE UNIQUE INDEX people_by_platform_id ON people (platform_id);

-- What a team of an earlier league is called here. Only the search for copies sees such a team.
ALTER TABLE teams ADD COLUMN earlier TEXT;
-- An open invitation to the team of the student who made it. It ends with their membership.
CREATE TABLE invitations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash TEXT NOT NULL UNIQUE,       -- of its code
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    made REAL NOT NULL
);

-- The latest attempt to put each student's mark in the platform's gradebook.
CREATE TABLE sent_marks (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    milestone TEXT NOT NULL,
    platform_id TEXT NOT NULL,
    column_url TEXT NOT NULL,
    points REAL,                     -- null takes a mark back
    max_points REAL NOT NULL,
    time INTEGER NOT NULL,           -- as the platform was told it
    tries INTEGER NOT NULL,
    retry_at REAL,                   -- null once the platform has taken it
    problem TEXT NOT NULL,
    PRIMARY KEY (person, milestone)
);
