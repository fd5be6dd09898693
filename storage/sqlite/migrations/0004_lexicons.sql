-- Dictionaries for LZ4, which storage/sql/lexicon.h explains.
ALTER TABLE folders ADD COLUMN lexicon BLOB;  -- For the records that are filed in it.
-- For a pool's judgements. Growing among the small rows of `objects`, these would leave its pages half empty.
CREATE TABLE lexicons (
  object  INTEGER PRIMARY KEY,
  lexicon BLOB NOT NULL
) STRICT;

-- If set, `body` is packed against this many bytes of its lexicon. A Record that is packed is whole
-- but for its uid, which belongs at offset `number`. The base of a machine or Node whose records are
-- packed need hold only that uid.
ALTER TABLE log ADD COLUMN packed INTEGER;
