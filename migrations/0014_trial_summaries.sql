-- The source under which an import found the trial's logs. One search of it serves all such trials.
ALTER TABLE trials ADD COLUMN imported_from text NOT NULL DEFAULT '';

-- What an agent last found in a trial's event files. NaN and the infinities are strings in the JSON.
CREATE TABLE trial_summaries (
    trial_id integer PRIMARY KEY REFERENCES trials ON DELETE CASCADE,
    hparams jsonb NOT NULL,
    -- By name, {"step", "value", "min", "max"}.
    metrics jsonb NOT NULL,
    -- The keys of metrics. Most trials of an experiment have the same, which makes listing them all quick.
    names jsonb NOT NULL,
    -- By name, a list of [step, value].
    curves jsonb NOT NULL,
    last_step bigint NOT NULL,
    last_write timestamptz NOT NULL,
    -- {"metric", "step", "value"}, or null if every value is finite.
    non_finite jsonb,
    -- The trial's job had ended before this was read, so its files need not be read again.
    is_final boolean NOT NULL
);
