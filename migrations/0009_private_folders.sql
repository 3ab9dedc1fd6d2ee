-- Whose each folder is that tbhub lays out in storage. An experiment's is named by its ID, and a job's by its UUID.
-- A row outlasts its experiment or job, because the files do.
CREATE TABLE folder_owners (
    name text PRIMARY KEY,
    experiment_id integer NOT NULL,
    owner_id integer NOT NULL,
    workspace_id integer NOT NULL
);

INSERT INTO folder_owners
SELECT id::text, id, owner_id, workspace_id FROM experiments UNION ALL
SELECT t.task_id, e.id, e.owner_id, e.workspace_id FROM trials t JOIN experiments e ON e.id = t.experiment_id
WHERE strpos(t.task_id, '.') = 0;

CREATE FUNCTION note_experiment_folder() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO folder_owners VALUES (NEW.id::text, NEW.id, NEW.owner_id, NEW.workspace_id);
    RETURN NULL;
END $$;
CREATE TRIGGER note_folder AFTER INSERT ON experiments FOR EACH ROW EXECUTE FUNCTION note_experiment_folder();

-- A job's trial has the job's ID as its task ID. Other trials' have a dot.
CREATE FUNCTION note_job_folder() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO folder_owners SELECT NEW.task_id, id, owner_id, workspace_id FROM experiments WHERE id = NEW.experiment_id
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER note_folder AFTER INSERT ON trials FOR EACH ROW WHEN (strpos(NEW.task_id, '.') = 0)
EXECUTE FUNCTION note_job_folder();

-- Whether a board has ever had a share link.
ALTER TABLE tasks ADD COLUMN was_shared boolean;
UPDATE tasks SET was_shared = true WHERE id IN (SELECT task_id FROM credentials WHERE kind = 'share');
