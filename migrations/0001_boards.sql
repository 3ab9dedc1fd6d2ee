-- One row. Logs are stored under the cluster's ID and containers carry it, so it never changes.
CREATE TABLE cluster (
    id uuid NOT NULL,
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
);
INSERT INTO cluster (id) VALUES (gen_random_uuid());

CREATE TABLE users (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    admin boolean NOT NULL,
    active boolean NOT NULL DEFAULT true,
    password_hash text NOT NULL
);

CREATE TABLE sessions (
    token_digest text PRIMARY KEY,
    user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (expires_at);

CREATE TABLE agents (
    id text PRIMARY KEY,
    key_digest text NOT NULL,
    info jsonb NOT NULL,
    registered_at timestamptz NOT NULL
);

CREATE TABLE tasks (
    id uuid PRIMARY KEY,
    kind text NOT NULL,
    name text NOT NULL,
    owner_id integer NOT NULL REFERENCES users,
    sources jsonb NOT NULL,
    config jsonb NOT NULL,
    fingerprint text NOT NULL,
    created_at timestamptz NOT NULL,
    last_activity timestamptz NOT NULL,
    exit_reason text NOT NULL,
    exit_message text NOT NULL,
    ended_at timestamptz,
    crashes integer NOT NULL,
    raised_memory bigint NOT NULL,
    log_count bigint NOT NULL
);

-- agent_id is no reference: an allocation's history outlives its agent.
CREATE TABLE allocations (
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    number integer NOT NULL,
    state text NOT NULL,
    agent_id text NOT NULL,
    memory_limit bigint NOT NULL,
    memory_reservation bigint NOT NULL,
    queued_at timestamptz NOT NULL,
    not_before timestamptz NOT NULL,
    ready_at timestamptz,
    ended_at timestamptz,
    exit_reason text NOT NULL,
    exit_message text NOT NULL,
    logs_received bigint NOT NULL,
    PRIMARY KEY (task_id, number)
);

CREATE TABLE task_logs (
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    number bigint NOT NULL,
    allocation integer NOT NULL,
    agent_id text NOT NULL,
    time timestamptz NOT NULL,
    level text NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (task_id, number)
);
