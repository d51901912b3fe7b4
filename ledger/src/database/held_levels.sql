-- One row, in a ledger whose levels the workers hold, and in no other. Both figures are since the job began.
CREATE TABLE IF NOT EXISTS held_levels (
    network_bytes  INTEGER NOT NULL, -- fetched from other workers
    produced_bytes INTEGER NOT NULL  -- all level files made
) STRICT
