ALTER TABLE users ADD COLUMN display_name text NOT NULL DEFAULT '';

ALTER TABLE agents
    ADD COLUMN enabled boolean NOT NULL DEFAULT true,
    ADD COLUMN draining boolean NOT NULL DEFAULT false;

CREATE TABLE experiments (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_id integer NOT NULL REFERENCES users,
    external_id text,
    name text NOT NULL,
    description text NOT NULL,
    labels jsonb NOT NULL,
    -- checkpoint_storage as given, and the path or URI that it comes to. Both are empty without storage.
    storage jsonb NOT NULL,
    storage_root text NOT NULL,
    image text NOT NULL,
    searcher_metric text NOT NULL,
    smaller_is_better boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (owner_id, external_id)
);

CREATE TABLE trials (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id integer NOT NULL REFERENCES experiments ON DELETE CASCADE,
    external_id text,
    task_id text NOT NULL UNIQUE,
    name text NOT NULL,
    labels jsonb NOT NULL,
    hparams jsonb NOT NULL,
    metadata jsonb NOT NULL DEFAULT '{}',
    state text NOT NULL,
    -- Set if its files lie outside Determined's layout, or under another root than the experiment's.
    logs text NOT NULL,
    storage_root text NOT NULL DEFAULT '',
    run_id integer NOT NULL DEFAULT 0,
    progress double precision NOT NULL DEFAULT 0,
    checkpoint text NOT NULL DEFAULT '',
    checkpoint_steps bigint NOT NULL DEFAULT 0,
    steps_completed bigint NOT NULL DEFAULT 0,
    log_count integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- Null for a trial that sends no heartbeats.
    heard_at timestamptz,
    ended_at timestamptz,
    -- Counts the changes that a board must see. A copy older than rewritten_at cannot be appended to.
    revision bigint NOT NULL DEFAULT 1,
    rewritten_at bigint NOT NULL DEFAULT 1,
    -- By tag, where each series of metric_chunks stands.
    series jsonb NOT NULL DEFAULT '{}',
    UNIQUE (experiment_id, external_id)
);

-- A series is cut into chunks that do not overlap. A row for each point would be several times slower to read.
CREATE TABLE metric_chunks (
    trial_id integer NOT NULL REFERENCES trials ON DELETE CASCADE,
    tag text COLLATE "C" NOT NULL,
    first_step bigint NOT NULL,
    last_step bigint NOT NULL,
    revision bigint NOT NULL,
    -- Null if every value is NaN.
    lowest double precision,
    highest double precision,
    -- 32 bytes to a point, little-endian: step (int64), value (double), microseconds (int64), revision (int64).
    points bytea NOT NULL,
    PRIMARY KEY (trial_id, tag, first_step)
);
ALTER TABLE metric_chunks ALTER COLUMN points SET STORAGE EXTERNAL;
CREATE INDEX ON metric_chunks (trial_id, revision);

CREATE TABLE trial_logs (
    trial_id integer NOT NULL REFERENCES trials ON DELETE CASCADE,
    number integer NOT NULL,
    time timestamptz NOT NULL DEFAULT now(),
    rank integer NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (trial_id, number)
);
