-- One row, which holds the transaction that wrote it and its table's OID. A restore from a dump gives it others,
-- and that is how a master notices one.
CREATE TABLE restore_mark (origin text NOT NULL);
INSERT INTO restore_mark
VALUES (format('%s %s', pg_current_xact_id()::text::bigint % 4294967296, 'restore_mark'::regclass::oid));
