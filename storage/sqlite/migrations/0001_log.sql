-- Times are milliseconds since 1970. Blobs are messages of package rollcall.v1.

CREATE TABLE meta (
  epoch      TEXT    NOT NULL,  -- Names this history.
  checkpoint INTEGER NOT NULL   -- `heads` is complete up to this revision.
) STRICT;
INSERT INTO meta VALUES (lower(hex(randomblob(8))), 0);

CREATE TABLE sources (
  id    INTEGER PRIMARY KEY,
  name  TEXT NOT NULL UNIQUE,
  state BLOB NOT NULL  -- SourceState
) STRICT;

-- Every object ever seen. A row is written once.
CREATE TABLE objects (
  id     INTEGER PRIMARY KEY,
  source INTEGER NOT NULL,
  uid    TEXT    NOT NULL,
  kind   TEXT    NOT NULL COLLATE NOCASE,
  name   TEXT    NOT NULL,
  base   BLOB    NOT NULL,  -- Its first Record.
  UNIQUE (source, uid)
) STRICT;
CREATE INDEX objects_by_name ON objects (kind, name);

-- History is filed by what an object belongs to: its owner's uid, else its cluster, else its own
-- uid. A record names that itself, so the owner need not have been seen. Gaps go under ''.
CREATE TABLE folders (
  id     INTEGER PRIMARY KEY,
  source INTEGER NOT NULL,
  key    TEXT    NOT NULL,
  UNIQUE (source, key)
) STRICT;

CREATE TABLE filings (
  folder INTEGER NOT NULL,
  object INTEGER NOT NULL,
  PRIMARY KEY (folder, object)
) STRICT, WITHOUT ROWID;
CREATE INDEX filings_by_object ON filings (object);

CREATE TABLE log (
  revision INTEGER PRIMARY KEY AUTOINCREMENT,
  type     INTEGER NOT NULL,  -- LogEntry::Type
  stored   INTEGER NOT NULL,  -- By the service's clock.
  delay    INTEGER NOT NULL,  -- `stored` less the time observed.
  folder   INTEGER NOT NULL,
  object   INTEGER,           -- Null for a gap.
  -- A Record is the first `number` bytes of its object's base, followed by `body`. A Judgement is
  -- all in `body`. A gap has no body, and began at the time `number`.
  number   INTEGER NOT NULL,
  body     BLOB
) STRICT;
-- With the bucket first, a commit touches the few pages at the index's end, not one per pool.
CREATE INDEX log_by_folder ON log (revision >> 12, folder);

-- The checkpoint: where each object's latest entries are. Brought up to date now and then, off the
-- path of each delta.
CREATE TABLE heads (
  object    INTEGER PRIMARY KEY,
  record    INTEGER NOT NULL,
  deleted   INTEGER NOT NULL,
  verdict   INTEGER,
  judgement INTEGER  -- The verdict's revision, or that of a later change of memory.
) STRICT;
