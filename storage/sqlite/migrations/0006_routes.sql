-- For a verdict (5), the log's `number` is now 1 if a notification may be due.

-- One row for each notification route. Its URL and secret are not stored.
CREATE TABLE routes (
  name    TEXT    PRIMARY KEY,
  holder  TEXT    NOT NULL,  -- The replica that holds its lease.
  expires INTEGER NOT NULL,
  state   BLOB    NOT NULL   -- RouteState
) STRICT;
