-- Format 1, to which format_2.sql adds. Hashes and random ids are 16 hexadecimal digits. Times are seconds since the Unix epoch.

-- One row.
CREATE TABLE job (
    definition  TEXT    NOT NULL, -- JSON
    fingerprint TEXT    NOT NULL, -- of the job, the numbering and the layout of units
    run         TEXT    NOT NULL,
    shard       INTEGER NOT NULL,
    shards      INTEGER NOT NULL,
    round       INTEGER NOT NULL, -- the one that is open; those before it are closed
    void_lease  INTEGER NOT NULL, -- results of leases up to this one rest on rounds that were undone
    starts      INTEGER NOT NULL, -- how often the ledger has been opened; only the last opener may write
    owner_host  TEXT,             -- NULL after a clean stop
    owner_pid   INTEGER,
    heartbeat   REAL
) STRICT;

-- One row for each worker process.
CREATE TABLE workers (
    id           INTEGER PRIMARY KEY,
    instance     TEXT    NOT NULL,
    name         TEXT    NOT NULL,
    host         TEXT    NOT NULL,
    threads      INTEGER NOT NULL, -- how many units it solves at once
    build        TEXT    NOT NULL,
    kernel       TEXT    NOT NULL,
    table_name   TEXT    NOT NULL,
    table_digest TEXT    NOT NULL,
    joined_at    REAL    NOT NULL,
    set_aside    TEXT              -- why none of its results count, or NULL
) STRICT;

-- One row for each computation of a unit.
CREATE TABLE results (
    id          INTEGER PRIMARY KEY,
    round       INTEGER NOT NULL,
    unit        INTEGER NOT NULL,
    worker      INTEGER NOT NULL REFERENCES workers,
    lease       INTEGER NOT NULL,
    tallies     TEXT    NOT NULL, -- JSON
    digest      TEXT    NOT NULL,
    stored      TEXT    NOT NULL, -- JSON: the files that it wrote
    seconds     REAL    NOT NULL,
    reported_at REAL    NOT NULL,
    checksum    TEXT    NOT NULL  -- of the columns from round to stored
) STRICT;

-- The hosts and tables that may not be used.
CREATE TABLE set_aside (
    kind   TEXT NOT NULL CHECK (kind IN ('host', 'table')),
    name   TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (kind, name)
) STRICT;

-- One row for each unit that is counted: its first result, where none in good standing differs.
CREATE VIEW counted AS
SELECT round, unit, tallies, digest, stored, seconds, computations, name, host, build, kernel, table_name, table_digest
FROM (
    SELECT min(results.id) AS first, count(*) AS computations
    FROM results JOIN workers ON workers.id = worker
    WHERE workers.set_aside IS NULL
    GROUP BY round, unit
    HAVING count(DISTINCT tallies || digest) = 1
)
JOIN results ON results.id = first
JOIN workers ON workers.id = worker;
