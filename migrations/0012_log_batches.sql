-- An agent's log lines are stored in batches, apart from the scheduler's commits. A batch is known by how
-- many bytes the allocation's batches hold up to its end. `lines` is a JSON list, as text so that any
-- character fits.
CREATE TABLE log_batches (
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    allocation integer NOT NULL,
    end_byte bigint NOT NULL,
    time timestamptz NOT NULL,
    lines text NOT NULL,
    PRIMARY KEY (task_id, allocation, end_byte)
);
CREATE INDEX ON log_batches USING brin (time);

-- A row with a batch stands for the last `line_count` lines of that batch, and has the number of the last.
-- If the batch is gone, the row marks where the middle of a long log has been dropped.
-- Both columns may be null, which means one line, since a master that is not upgraded yet writes neither.
ALTER TABLE task_logs ADD COLUMN batch bigint, ADD COLUMN line_count integer;
CREATE INDEX ON task_logs (task_id, allocation, batch) WHERE batch IS NOT NULL;
