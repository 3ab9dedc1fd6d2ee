-- Set while a board runs in a pod, which has a gateway of its own.
ALTER TABLE allocations ADD COLUMN gateway jsonb;
