-- A quota is {"boards": N, "memory": BYTES}. What it leaves out follows the master's config.
CREATE TABLE workspaces (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    quota jsonb NOT NULL DEFAULT '{}'
);
INSERT INTO workspaces (name) VALUES ('Uncategorized');

ALTER TABLE users
    ADD COLUMN remote boolean NOT NULL DEFAULT false,
    -- The identity provider's issuer and its subject, once the user has signed on.
    ADD COLUMN subject text UNIQUE,
    ADD COLUMN unix_account jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN quota jsonb NOT NULL DEFAULT '{}';

-- A user may have one role that was given here, and one from the identity provider's groups.
CREATE TABLE members (
    user_id integer NOT NULL REFERENCES users ON DELETE CASCADE,
    workspace_id integer NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    from_provider boolean NOT NULL,
    role text NOT NULL,
    PRIMARY KEY (user_id, workspace_id, from_provider)
);

-- No reference, because the scheduler's writes must never be refused.
ALTER TABLE tasks ADD COLUMN workspace_id integer NOT NULL DEFAULT 1;
ALTER TABLE experiments ADD COLUMN workspace_id integer NOT NULL DEFAULT 1 REFERENCES workspaces;
CREATE INDEX ON experiments (workspace_id);
-- Who named its logs or its storage_root, and so with whose rights they are read. Null means the experiment's owner.
ALTER TABLE trials ADD COLUMN placed_by integer REFERENCES users;

ALTER TABLE sessions RENAME TO credentials;
ALTER TABLE credentials
    ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY,
    ADD COLUMN kind text NOT NULL DEFAULT 'session',
    ADD COLUMN description text NOT NULL DEFAULT '',
    ADD COLUMN task_id uuid REFERENCES tasks ON DELETE CASCADE,
    ADD COLUMN parent_digest text REFERENCES credentials ON DELETE CASCADE,
    ADD COLUMN created_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX ON credentials (user_id, kind);
CREATE INDEX ON credentials (task_id);
CREATE INDEX ON credentials (parent_digest);

-- A terminal that waits for a person to confirm its code in a browser.
CREATE TABLE device_logins (
    device_digest text PRIMARY KEY,
    user_code text NOT NULL UNIQUE,
    address text NOT NULL,
    expires_at timestamptz NOT NULL,
    confirmed_with text REFERENCES credentials ON DELETE CASCADE
);

CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    time timestamptz NOT NULL,
    actor text NOT NULL,
    address text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    detail text NOT NULL
);
CREATE INDEX ON audit (time);
