-- One row. Each write of the scheduler's updates it under its epoch, so a leader that has been replaced can write nothing.
CREATE TABLE lease (
    epoch bigint NOT NULL DEFAULT 0,
    beat bigint NOT NULL DEFAULT 0,
    -- The server process of the holder's connection. The lease is free once that has gone.
    backend_pid integer,
    backend_start timestamptz,
    -- How other masters reach the holder.
    holder jsonb NOT NULL DEFAULT '{}',
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
);
INSERT INTO lease DEFAULT VALUES;

ALTER TABLE agents ADD COLUMN reachable boolean NOT NULL DEFAULT false;
ALTER TABLE allocations ADD COLUMN hands_over boolean NOT NULL DEFAULT false;
ALTER TABLE tasks ADD COLUMN launch_keys jsonb NOT NULL DEFAULT '[]';
CREATE INDEX ON task_logs USING brin (time);

-- A user is saved whole, so a save from an older copy must fail.
ALTER TABLE users ADD COLUMN version bigint NOT NULL DEFAULT 0;

-- Masters hold these tables in memory, and are told which rows to read again: "TABLE KEY" on the channel.
CREATE FUNCTION announce_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('tbhub_accounts', TG_TABLE_NAME || ' ' || (coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]));
    RETURN NULL;
END $$;
CREATE TRIGGER announce AFTER INSERT OR UPDATE ON users FOR EACH ROW EXECUTE FUNCTION announce_change('id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON workspaces FOR EACH ROW EXECUTE FUNCTION announce_change('id');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON credentials FOR EACH ROW EXECUTE FUNCTION announce_change('token_digest');
