CREATE TABLE routes (
  name    text   COLLATE "C" PRIMARY KEY,
  holder  text   NOT NULL,
  expires bigint NOT NULL,
  state   bytea  NOT NULL
);
