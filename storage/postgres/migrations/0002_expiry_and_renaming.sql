ALTER TABLE grants ADD COLUMN expires bigint;

CREATE TABLE retired_dictionaries (
  is_pool       smallint NOT NULL,
  owner         bigint   NOT NULL,
  last_revision bigint   NOT NULL,
  dictionary    bytea    NOT NULL,
  UNIQUE (is_pool, owner, last_revision)
);
CREATE INDEX retired_dictionaries_by_revision ON retired_dictionaries (last_revision);

-- Returns the commit's number, or 0 if `replica` may not write the source, or if the new name has
-- changed since version `new_seen`. A new row under the old name tells the other replicas that it
-- is gone.
CREATE FUNCTION rename_source(
  replica text, old_name text, old_seen bigint, old_state bytea,
  new_name text, new_seen bigint, new_state bytea)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  this bigint;
BEGIN
  SELECT commits + 1 INTO this FROM log_end FOR UPDATE;
  IF NOT EXISTS (SELECT FROM sources WHERE name = old_name AND version = old_seen AND holder = replica)
     OR coalesce((SELECT version FROM sources WHERE name = new_name), 0) != new_seen THEN
    RETURN 0;
  END IF;
  UPDATE sources SET name = name || ':forgotten-' || id WHERE name = new_name;
  UPDATE sources SET name = new_name, state = new_state, version = this WHERE name = old_name;
  INSERT INTO sources (name, state, version) VALUES (old_name, old_state, this);
  UPDATE log_end SET commits = this;
  PERFORM pg_notify('rollcall', 'from ' || replica);
  RETURN this;
END $$;
