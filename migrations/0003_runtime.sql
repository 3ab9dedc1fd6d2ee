-- How long a task's ended allocations have run since a person last started it, for max_runtime.
ALTER TABLE tasks ADD COLUMN runtime_us bigint NOT NULL DEFAULT 0;
