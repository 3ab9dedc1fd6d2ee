-- A job is a task of the kind 'job', with its spec as `config` and one allocation for each rank. Its trial has its ID
-- as task_id. These are null for boards, so that a master of the release before can go on writing its rows.
ALTER TABLE tasks ADD COLUMN job_state jsonb;
ALTER TABLE allocations ADD COLUMN rank_state jsonb;
