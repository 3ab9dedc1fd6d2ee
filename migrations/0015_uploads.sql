-- The files that tbhub keeps for a board. The board has the upload's name and workspace.
CREATE TABLE uploads (
    id uuid PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    owner_id integer NOT NULL REFERENCES users,
    -- The machine and folder from which an upload with no chosen name comes, by which it is found again.
    origin text NOT NULL,
    -- open, copying, frozen or deleting.
    state text NOT NULL,
    -- These two sum up the rows of upload_files.
    bytes bigint NOT NULL DEFAULT 0,
    files bigint NOT NULL DEFAULT 0,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ON uploads (owner_id);

CREATE TABLE upload_files (
    upload_id uuid NOT NULL REFERENCES uploads ON DELETE CASCADE,
    path text COLLATE "C" NOT NULL,
    size bigint NOT NULL,
    crc32 bigint NOT NULL,
    -- The pieces that have come of the next version of a whole file.
    partial_size bigint NOT NULL,
    partial_crc32 bigint NOT NULL,
    -- In a store, the last part of an event file, where that begins, and the highest part that may exist.
    part integer NOT NULL,
    part_start bigint NOT NULL,
    last_part integer NOT NULL,
    -- The bytes of an earlier version, or of its pieces, that the storage holds until a new first piece is stored.
    outdated bigint NOT NULL,
    -- The bytes that the batch with this ID is about to write.
    reserved bigint NOT NULL,
    batch_id text NOT NULL,
    PRIMARY KEY (upload_id, path)
);
