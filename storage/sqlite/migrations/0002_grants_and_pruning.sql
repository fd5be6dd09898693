-- A revoked grant stays, so that access control, once on, never turns itself off.
CREATE TABLE grants (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  name       TEXT    NOT NULL,
  credential TEXT    NOT NULL,  -- A token's hash, or a certificate's name.
  role       INTEGER NOT NULL,  -- Grant::Role
  scopes     TEXT    NOT NULL,  -- One to a line.
  created    INTEGER NOT NULL,
  revoked    INTEGER
) STRICT;
CREATE UNIQUE INDEX grants_by_name ON grants (name) WHERE revoked IS NULL;
CREATE UNIQUE INDEX grants_by_credential ON grants (credential) WHERE revoked IS NULL;

-- The log has been thinned out up to this revision, which was stored at this time.
ALTER TABLE meta ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN pruned_until INTEGER NOT NULL DEFAULT 0;
-- Changed to find out whether the disk takes writes again.
ALTER TABLE meta ADD COLUMN probes INTEGER NOT NULL DEFAULT 0;

-- The entries that are left of that part of the log.
CREATE TABLE survivors (
  object   INTEGER NOT NULL,
  sort     INTEGER NOT NULL,  -- Why it is kept: Sort in pruning.cc.
  revision INTEGER NOT NULL,
  PRIMARY KEY (object, sort, revision)
) STRICT, WITHOUT ROWID;
