ALTER TABLE facts RENAME TO metadata;
ALTER TABLE runs RENAME COLUMN terms TO settings;
ALTER TABLE runs RENAME COLUMN sittings TO attempts;

-- The close fixes the settings of provisional runs too.
INSERT INTO metadata
SELECT 'provisional', settings FROM runs
WHERE kind = 'provisional' AND EXISTS (SELECT * FROM metadata WHERE key = 'closed')
ORDER BY id DESC LIMIT 1;

-- The history says who made each change, and with which command.
ALTER TABLE events ADD COLUMN who TEXT NOT NULL DEFAULT 'organiser';
ALTER TABLE events ADD COLUMN command TEXT NOT NULL DEFAULT '';
UPDATE events SET command = 'disqualify' WHERE what LIKE 'disqualified: %';
UPDATE events SET command = 'reinstate' WHERE what LIKE 'reinstated: %';
UPDATE events SET command = 'rejudge' WHERE what LIKE 'rejudged: %';
UPDATE events SET who = 'league' WHERE what LIKE 'run % was interrupted %';

-- A removed team keeps its rows, and gives up its names. This is the name that it had.
ALTER TABLE teams ADD COLUMN removed TEXT;
-- What an entry's receipt said, once its team has been renamed, merged or removed.
ALTER TABLE entries ADD COLUMN receipt_team TEXT;
ALTER TABLE entries ADD COLUMN receipt_version INTEGER;

-- A built-in bot on the ladder is a team that no list shows. This is the bot's name.
ALTER TABLE teams ADD COLUMN landmark TEXT;
CREATE UNIQUE INDEX landmarks ON teams (landmark) WHERE landmark IS NOT NULL;
-- Ladder matches and challenges are runs too, and two versions may meet many times.
DROP INDEX one_run_counts;
CREATE UNIQUE INDEX one_run_counts ON runs (kind, entry, ifnull(rival, 0))
WHERE voided IS NULL AND kind NOT IN ('ladder', 'challenge');
ALTER TABLE runs ADD COLUMN created REAL NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN updated REAL NOT NULL DEFAULT 0;  -- when its latest job was stored
ALTER TABLE runs ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;  -- its replays were deleted
CREATE INDEX matches_with_replays ON runs (id) WHERE kind IN ('ladder', 'challenge') AND NOT pruned;

CREATE INDEX runs_of_entry ON runs (entry);
CREATE INDEX runs_of_rival ON runs (rival) WHERE rival IS NOT NULL;

-- Every change gives the teams that it touches the next number. Team 0 stands for the metadata.
-- A process that has read a team reads it again only when its number has changed.
CREATE TABLE revisions (team INTEGER PRIMARY KEY, number INTEGER NOT NULL);
CREATE INDEX revisions_in_order ON revisions (number);
INSERT INTO revisions SELECT 0, 1 UNION SELECT id, 1 FROM teams;

CREATE VIEW changed (team) AS SELECT NULL;
CREATE TRIGGER next_revision INSTEAD OF INSERT ON changed BEGIN
    INSERT INTO revisions SELECT NEW.team, max(number) + 1 FROM revisions WHERE true
    ON CONFLICT (team) DO UPDATE SET number = excluded.number;
END;

CREATE TRIGGER metadata_set AFTER INSERT ON metadata BEGIN INSERT INTO changed VALUES (0); END;
CREATE TRIGGER metadata_deleted AFTER DELETE ON metadata BEGIN INSERT INTO changed VALUES (0); END;
CREATE TRIGGER team_added AFTER INSERT ON teams BEGIN INSERT INTO changed VALUES (NEW.id); END;
CREATE TRIGGER team_changed AFTER UPDATE ON teams BEGIN INSERT INTO changed VALUES (NEW.id); END;
CREATE TRIGGER team_deleted AFTER DELETE ON teams BEGIN INSERT INTO changed VALUES (OLD.id); END;
CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN INSERT INTO changed VALUES (NEW.team); END;
CREATE TRIGGER entry_changed AFTER UPDATE ON entries BEGIN
    INSERT INTO changed SELECT OLD.team UNION SELECT NEW.team
    UNION SELECT team FROM runs JOIN entries ON entries.id = entry WHERE rival = NEW.id;
END;
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    INSERT INTO changed SELECT team FROM entries WHERE id = NEW.entry;
END;
CREATE TRIGGER run_changed AFTER UPDATE ON runs BEGIN
    INSERT INTO changed SELECT team FROM entries WHERE id = NEW.entry;
END;
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
    INSERT INTO changed SELECT team FROM runs JOIN entries ON entries.id = entry
    WHERE runs.id = NEW.run;
END;
