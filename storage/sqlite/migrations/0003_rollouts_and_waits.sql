-- The log gains three types of entry about a pool, each with a Judgement for its body. For a roster
-- (8), `number` is 1 if it is whole. For a rollout (9, or 10 once it has ended), it is the start.
CREATE INDEX rollouts_by_start ON log (number, object) WHERE type >= 9;
CREATE INDEX rollouts_by_pool ON log (object, number) WHERE type >= 9;
CREATE INDEX gaps_by_source ON log (folder, revision) WHERE type = 7;

-- Sorts 4 and 5 of survivors, the verdicts that began and ended a rollout, are no longer made. Those
-- that there are stay until their pool goes, and each entry has one sort.
DELETE FROM survivors WHERE sort = 2 AND revision IN (SELECT revision FROM survivors WHERE sort IN (4, 5));

-- The last revision, even if its entry has been pruned.
CREATE VIEW log_end AS SELECT coalesce(max(seq), 0) AS revision FROM sqlite_sequence WHERE name = 'log';

CREATE TABLE waits (
  id    INTEGER PRIMARY KEY AUTOINCREMENT,
  ended INTEGER NOT NULL,
  body  BLOB    NOT NULL  -- FinishedWait
) STRICT;
CREATE INDEX waits_by_end ON waits (ended);
