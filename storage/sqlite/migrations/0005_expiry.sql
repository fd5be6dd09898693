ALTER TABLE grants ADD COLUMN expires INTEGER;

-- A dictionary that takes no new entries, so that its text can be deleted once the entries that use
-- it are past retention. An entry uses the first of these at or after its revision, and otherwise
-- the current dictionary.
CREATE TABLE retired_dictionaries (
  is_pool       INTEGER NOT NULL,  -- 1 if `owner` is a pool's object, and 0 if it is a folder.
  owner         INTEGER NOT NULL,
  last_revision INTEGER NOT NULL,
  dictionary    BLOB    NOT NULL,
  UNIQUE (is_pool, owner, last_revision)
) STRICT;
CREATE INDEX retired_dictionaries_by_revision ON retired_dictionaries (last_revision);
