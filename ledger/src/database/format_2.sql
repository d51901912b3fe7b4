-- What format 2 adds to schema.sql. A ledger of format 1 gains it when it is next opened for writing.

-- The threads that a worker computes on. It is NULL for a worker that joined under format 1.
ALTER TABLE workers ADD COLUMN cpu_threads INTEGER;

-- The settings of the last start, for a later one that does not give them.
CREATE TABLE options (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The workers that may have level files, where the workers hold the levels.
CREATE TABLE holders (
    worker    INTEGER PRIMARY KEY REFERENCES workers,
    folder_id TEXT,         -- from its scratch folder's label; NULL for a worker that joined under format 1
    folder    TEXT NOT NULL -- the folder's path; empty if it has none
) STRICT;

-- The deepest positions of a complete sweep: one row for each depth that was read from its levels.
CREATE TABLE antipodes (
    depth     INTEGER PRIMARY KEY,
    positions BLOB NOT NULL, -- a byte for each cell of each position, in reading order; 0 is the blank
    checksum  TEXT NOT NULL  -- XXH3-64 of the positions, with the depth as its seed
) STRICT;
