-- A short name stands for {user} in place of an email address. The users who exist get none, and so keep their folders.
ALTER TABLE users ADD COLUMN short_name text;
CREATE UNIQUE INDEX users_folder_names ON users (coalesce(short_name, name));
