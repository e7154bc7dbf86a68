-- Other rows refer to a student, so a student's number is never changed or given out again.
ALTER TABLE students RENAME TO students_without_numbers;
CREATE TABLE students (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team INTEGER NOT NULL REFERENCES teams,
    student_id TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL
);
INSERT INTO students SELECT rowid, team, student_id, name, email FROM students_without_numbers;
DROP TABLE students_without_numbers;
CREATE INDEX students_of_team ON students (team);

-- The teams that a student has left. A milestone's mark comes from the team of that date.
CREATE TABLE memberships (
    student INTEGER NOT NULL REFERENCES students ON DELETE CASCADE,
    team INTEGER NOT NULL REFERENCES teams,
    until REAL NOT NULL
);
CREATE INDEX memberships_of_student ON memberships (student);

-- What was decided for one team or one student. A later row replaces an earlier one of its kind.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    team INTEGER REFERENCES teams,
    student INTEGER REFERENCES students ON DELETE CASCADE,
    kind TEXT NOT NULL,              -- extension, choice, a team's own pick, or override
    milestone TEXT NOT NULL,         -- its name in lower case; empty for a choice from now on
    value NUMERIC,                   -- a time, an entry's id or points; null undoes the decision
    time REAL NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX decisions_of_team ON decisions (team);
CREATE INDEX decisions_of_student ON decisions (student);
INSERT INTO decisions (team, kind, milestone, value, time, reason)
SELECT id, 'choice', '', chosen, 0, '' FROM teams WHERE chosen IS NOT NULL;
CREATE TRIGGER decision_added AFTER INSERT ON decisions BEGIN
    INSERT INTO changed VALUES (ifnull(NEW.team, 0));
END;
CREATE TRIGGER decision_changed AFTER UPDATE ON decisions BEGIN
    INSERT INTO changed VALUES (ifnull(NEW.team, 0));
END;

ALTER TABLE teams ADD COLUMN benchmark INTEGER NOT NULL DEFAULT 0;
-- It came too late for the competition, but not for a milestone.
ALTER TABLE entries ADD COLUMN marks_only INTEGER NOT NULL DEFAULT 0;

ALTER TABLE runs ADD COLUMN milestone TEXT NOT NULL DEFAULT '';
DROP INDEX one_run_counts;
CREATE UNIQUE INDEX one_run_counts ON runs (kind, entry, ifnull(rival, 0), milestone)
WHERE voided IS NULL AND kind NOT IN ('ladder', 'challenge');

-- Its code and logs are gone, so it forfeits whatever it has still to play.
ALTER TABLE entries ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;

-- Who has left the list, with a row for each of their teams, and details that were corrected.
-- Team names, code and history may still hold these, so erasing needs them. It deletes them too.
CREATE TABLE former_students (
    student INTEGER NOT NULL,
    team INTEGER NOT NULL REFERENCES teams,
    student_id TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL
);
CREATE INDEX former_students_by_number ON former_students (student);
CREATE TRIGGER student_leaving BEFORE DELETE ON students BEGIN
    INSERT INTO former_students
    SELECT OLD.id, team, OLD.student_id, OLD.name, OLD.email
    FROM (SELECT team FROM memberships WHERE student = OLD.id UNION ALL SELECT OLD.team);
END;
CREATE TRIGGER student_corrected AFTER UPDATE ON students
WHEN (OLD.student_id, OLD.name, OLD.email) != (NEW.student_id, NEW.name, NEW.email) BEGIN
    INSERT INTO former_students VALUES (OLD.id, OLD.team, OLD.student_id, OLD.name, OLD.email);
END;
CREATE TABLE staff (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,              -- organiser or assistant
    token_hash TEXT NOT NULL UNIQUE
);
CREATE INDEX events_of_team ON events (team);

-- The team signed up, and no organiser has approved it yet.
ALTER TABLE teams ADD COLUMN awaits_approval INTEGER NOT NULL DEFAULT 0;
-- A student's own token, which signs in as the team that they are in now.
CREATE TABLE student_tokens (
    student INTEGER PRIMARY KEY REFERENCES students ON DELETE CASCADE,
    token_hash TEXT NOT NULL UNIQUE
);
