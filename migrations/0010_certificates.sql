-- The cluster's own authority, and the certificates that masters show to users. Each is PEM text with its key.
CREATE TABLE certificates (
    name text PRIMARY KEY,
    pair text NOT NULL,
    expires_at timestamptz
);
