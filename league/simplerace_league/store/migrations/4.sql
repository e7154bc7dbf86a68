ALTER TABLE runs ADD COLUMN voided_at REAL;
-- Staff handed it in, or the league took built-in bots from teams at that time.
ALTER TABLE entries ADD COLUMN any_bot INTEGER NOT NULL DEFAULT 1;
