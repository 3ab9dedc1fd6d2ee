-- Each time that a resumed trial went back over what it had reported, as [step, microseconds since 1970].
ALTER TABLE trials ADD COLUMN resumes jsonb NOT NULL DEFAULT '[]';
